// Arithmetic that CPU and GPU kernels share.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/hal/status_word.hpp"
#include "qferry/dtype.hpp"

#if defined(__CUDACC__) || defined(__HIP__)
#include "vendor_wave.cuh"
#define QFERRY_KERNEL_INLINE __device__ inline __attribute__((always_inline))
#define QFERRY_UNROLL _Pragma("unroll")
#define QFERRY_PRAGMA(text) _Pragma(#text)
#define QFERRY_UNROLL_BY(count) QFERRY_PRAGMA(unroll count)
#else
#define QFERRY_KERNEL_INLINE inline
#define QFERRY_UNROLL
#define QFERRY_UNROLL_BY(count)
#endif

namespace qferry::hal {

/// Unlike std::complex, it works in device code and multiplies without a check for NaN.
template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re;
  Real im;
};

template <class Real>
QFERRY_KERNEL_INLINE Complex<Real> operator+(Complex<Real> a, Complex<Real> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class Real>
QFERRY_KERNEL_INLINE Complex<Real> operator-(Complex<Real> a, Complex<Real> b) {
  return {a.re - b.re, a.im - b.im};
}
template <class Real>
QFERRY_KERNEL_INLINE Complex<Real> operator*(Complex<Real> a, Complex<Real> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
template <class Real>
QFERRY_KERNEL_INLINE Complex<Real> operator*(Complex<Real> a, Real b) {
  return {a.re * b, a.im * b};
}

/// Spelled out, so that each part is two fused multiply-adds.
template <class Real>
QFERRY_KERNEL_INLINE Complex<Real> plus_product(Complex<Real> sum, Complex<Real> a,
                                                Complex<Real> b) {
  return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

template <class Real>
QFERRY_KERNEL_INLINE Complex<Real> conjugate(Complex<Real> a) {
  return {a.re, -a.im};
}
/// The real part of conj(a) b.
template <class Real>
QFERRY_KERNEL_INLINE Real real_overlap(Complex<Real> a, Complex<Real> b) {
  return a.re * b.re + a.im * b.im;
}
/// A loss's derivative in the phase of `amplitude`.
template <class Real>
QFERRY_KERNEL_INLINE Real phase_derivative(Complex<Real> cotangent, Complex<Real> amplitude) {
  return cotangent.im * amplitude.re - cotangent.re * amplitude.im;
}
template <class Real>
QFERRY_KERNEL_INLINE Complex<Real> narrowed(Complex<double> a) {
  return {static_cast<Real>(a.re), static_cast<Real>(a.im)};
}
template <class Real>
QFERRY_KERNEL_INLINE Complex<double> widened(Complex<Real> a) {
  return {a.re, a.im};
}

template <class Real>
inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();
template <class Real>
inline constexpr Real root_half = static_cast<Real>(0.70710678118654752440);

/// 2^(-qubits / 2).
template <class Real>
QFERRY_KERNEL_INLINE Real hadamard_scale(int qubits) {
  return (qubits % 2 == 0 ? 1 : root_half<Real>) / static_cast<Real>(1 << qubits / 2);
}

/// Whether an odd number of its bits are set.
template <class Bits>
QFERRY_KERNEL_INLINE bool is_odd(Bits bits) {
#ifdef __CUDA_ARCH__
  if (sizeof bits == sizeof(unsigned)) return __popc(static_cast<unsigned>(bits)) % 2 != 0;
  return __popcll(bits) % 2 != 0;
#else
  return __builtin_parityll(bits) != 0;
#endif
}

QFERRY_KERNEL_INLINE int bit_count(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

// These need a bit that is set.
QFERRY_KERNEL_INLINE int lowest_bit(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}
QFERRY_KERNEL_INLINE int highest_bit(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return 63 - __clzll(static_cast<long long>(bits));
#else
  return 63 - __builtin_clzll(bits);
#endif
}

/// Moves bit k of `bits` to bit qubits[k].
QFERRY_KERNEL_INLINE std::int64_t spread_bits(std::int64_t bits, const std::uint8_t* qubits,
                                              int count) {
  std::int64_t index = 0;
  for (int k = 0; k < count; ++k) index |= (bits >> k & 1) << qubits[k];
  return index;
}

/// The value that StatusWord::worst is raised to.
QFERRY_KERNEL_INLINE unsigned long long status_code(std::int64_t row, Fault fault) {
  return ~(static_cast<unsigned long long>(row) << fault_bits | static_cast<unsigned>(fault));
}

/// For a value that is not finite.
QFERRY_KERNEL_INLINE Fault fault_of(double value) {
  return std::isnan(value) ? Fault::nan : Fault::infinity;
}

QFERRY_KERNEL_INLINE float float_with_bits(std::uint32_t bits) {
  float value = 0;
  __builtin_memcpy(&value, &bits, sizeof value);  // HIP's std::memcpy is for the host alone
  return value;
}

/// Samples of 16 bits, which kernels only widen.
struct Float16 {
  template <class Real>
  QFERRY_KERNEL_INLINE explicit operator Real() const {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    return gpu::vendor::from_float16(bits);
#else
    const std::uint32_t size = bits & 0x7fffU;
    const std::uint32_t rebiased = (size << 13) + (size < 0x7c00 ? 112U << 23 : 224U << 23);
    // Subnormal numbers are counted out, since a host program may have told the CPU to flush them.
    const float value =
        size < 0x400 ? static_cast<float>(size) * 0x1p-24F : float_with_bits(rebiased);
    return size == bits ? value : -value;
#endif
  }
  std::uint16_t bits;
};

struct Bfloat16 {
  template <class Real>
  QFERRY_KERNEL_INLINE explicit operator Real() const {
    return float_with_bits(std::uint32_t{bits} << 16);
  }
  std::uint16_t bits;
};

/// Calls `visit` with `data` as a pointer to its real numbers: for a complex type, the parts.
template <class Visit>
QFERRY_KERNEL_INLINE void visit_scalars(DType dtype, const void* data, Visit&& visit) {
  switch (dtype) {
    case DType::float32:
    case DType::complex64: return visit(static_cast<const float*>(data));
    case DType::float64:
    case DType::complex128: return visit(static_cast<const double*>(data));
    case DType::int8: return visit(static_cast<const std::int8_t*>(data));
    case DType::int16: return visit(static_cast<const std::int16_t*>(data));
    case DType::int32: return visit(static_cast<const std::int32_t*>(data));
    case DType::int64: return visit(static_cast<const std::int64_t*>(data));
    case DType::boolean:
    case DType::uint8: return visit(static_cast<const std::uint8_t*>(data));
    case DType::uint16: return visit(static_cast<const std::uint16_t*>(data));
    case DType::uint32: return visit(static_cast<const std::uint32_t*>(data));
    case DType::uint64: return visit(static_cast<const std::uint64_t*>(data));
    case DType::float16: return visit(static_cast<const Float16*>(data));
    case DType::bfloat16: return visit(static_cast<const Bfloat16*>(data));
  }
}

/// Calls `visit` with a zero of the real type behind a `dtype` of float or double.
template <class Visit>
void visit_precision(DType dtype, Visit&& visit) {
  if (dtype == DType::complex64 || dtype == DType::float32) {
    visit(0.0F);
  } else {
    visit(0.0);
  }
}

}  // namespace qferry::hal
