// A row's length, free of overflow and underflow: its values are first scaled by the power of two
// that brings the largest near 1, which is exact.
#pragma once

#include "backends/gpu/kernel_support.cuh"

namespace qferry::hal::gpu {

/// A value's level is its biased exponent, with 0 kept for zero and two above for infinity and NaN.
template <class Scalar>
struct Levels {
  static constexpr bool is_float = std::is_same_v<Scalar, float>;
  static constexpr int shift = is_float ? 23 : 20;
  static constexpr int infinity = is_float ? 0xff : 0x7ff;
  static constexpr int nan = infinity + 1;

  /// Grows with the magnitude, so that a thread needs only the level of its largest key.
  __device__ static int key(Scalar value) {
    if constexpr (is_float) {
      return __float_as_int(value) & 0x7fffffff;
    } else {
      return (__double2hiint(value) & 0x7fffffff) | (__double2loint(value) != 0 ? 1 : 0);
    }
  }

  __device__ static int level(int key) {
    return (key >> shift) + (key > infinity << shift || (key > 0 && key < 1 << shift) ? 1 : 0);
  }

  /// The nearest level whose scale is a normal number.
  __device__ static int bounded(int level) { return level < infinity - 2 ? level : infinity - 2; }

  __device__ static Scalar scale(int level) { return with_exponent(infinity - 1 - bounded(level)); }

  __device__ static Scalar with_exponent(int biased) {
    const int bits = biased << shift;
    if constexpr (is_float) {
      return __int_as_float(bits);
    } else {
      return __hiloint2double(bits, 0);
    }
  }

  /// A sum of squares that were scaled for level `from`, as if scaled for the higher level `to`.
  template <class Real>
  __device__ static Real rescaled(Real squares, int from, int to) {
    using Result = Levels<Real>;
    const int exponent = Result::infinity / 2 - 2 * (bounded(to) - bounded(from));
    return squares * Result::with_exponent(exponent > 0 ? exponent : 0);
  }

  /// What scaled values are multiplied by: 1 / length, or NaN for a bad row, which is reported.
  template <class Real>
  __device__ static Real inverse_length(int level, Real scaled_squares, StatusWord status,
                                        std::int64_t row, bool reports) {
    if (level > 0 && level < infinity) return rsqrt(scaled_squares);
    if (reports) {
      report(status, row,
             level == 0     ? Fault::zero_norm
             : level == nan ? Fault::nan
                            : Fault::infinity);
    }
    return not_a_number<Real>;
  }
};

inline constexpr int max_row_threads = 512;

/// Combines the values of each run of `lanes` threads in pairs, so that all of them get the same
/// bits with any wave size.
/// The whole block must call it, and may use each `Combine` once without a barrier between.
template <bool MayCrossWaves, class T, class Combine>
__device__ __forceinline__ T reduce_lanes(T value, int lanes, Combine combine) {
#pragma unroll
  for (int distance = 1; distance < vendor::wave_size; distance *= 2) {
    if (distance < lanes) value = combine(value, vendor::shuffle_xor(value, distance));
  }
  if constexpr (MayCrossWaves) {
    if (lanes <= vendor::wave_size) return value;
    QFERRY_SHARED(of_wave, T[max_row_threads / vendor::wave_size]);
    if (thread_index() % vendor::wave_size == 0)
      of_wave[thread_index() / vendor::wave_size] = value;
    __syncthreads();
    const int waves = lanes / vendor::wave_size;
    value = of_wave[(thread_index() & -lanes) / vendor::wave_size + (thread_index() & (waves - 1))];
    value = reduce_lanes<false>(value, waves, combine);
  }
  return value;
}

struct Larger {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a > b ? a : b;
  }
};

struct Sum {
  template <class Real>
  __device__ Real operator()(Real a, Real b) const {
    return a + b;
  }
};

}  // namespace qferry::hal::gpu
