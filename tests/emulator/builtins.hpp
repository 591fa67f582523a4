// What a GPU's compiler gives a kernel, for a compiler of plain C++.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <type_traits>

#include "tests/emulator/runtime.hpp"

namespace emulator {

inline constexpr int wave_size = is_amd ? 64 : 32;

// These give way to the other threads.
void meet_block(const char* file, int line);
void meet_wave();
[[nodiscard]] std::uint64_t exchange_in_wave(std::uint64_t bits, int distance);
/// Nanoseconds. A thread that reads them is taken to be waiting for something.
[[nodiscard]] long long read_clock();

/// The running block's own memory for the declaration `site`. It starts as NaN.
[[nodiscard]] void* shared_memory(const void* site, std::size_t bytes);

template <class T, class Site>
T& shared_variable(Site /*unique_type*/) {
  static char site;
  return *static_cast<T*>(shared_memory(&site, sizeof(T)));
}

template <class T>
T shuffle(T value, int distance) {
  static_assert(sizeof(T) <= sizeof(std::uint64_t));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = exchange_in_wave(bits, distance);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

inline int vote_all(int holds) {
  for (int distance = 1; distance < wave_size; distance *= 2)
    holds = shuffle(holds, distance) != 0 && holds != 0 ? 1 : 0;
  return holds;
}

}  // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name
#define QFERRY_SHARED(name, ...) auto& name = emulator::shared_variable<__VA_ARGS__>([] {})

extern dim3 threadIdx;
extern dim3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;

inline void __syncthreads(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  emulator::meet_block(file, line);
}
inline long long clock64() { return emulator::read_clock(); }

// One thread runs at a time, so these need nothing special.
template <class T>
T atomicAdd(T* word, std::type_identity_t<T> value) {
  return std::exchange(*word, *word + value);
}
template <class T>
T atomicMax(T* word, std::type_identity_t<T> value) {
  return std::exchange(*word, std::max(*word, value));
}
template <class T>
T atomicMin(T* word, std::type_identity_t<T> value) {
  return std::exchange(*word, std::min(*word, value));
}
template <class T>
T atomicOr(T* word, std::type_identity_t<T> value) {
  return std::exchange(*word, *word | value);
}
template <class T>
T atomicCAS(T* word, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return std::exchange(*word, *word == expected ? value : *word);
}

template <class A, class B>
std::common_type_t<A, B> min(A a, B b) {
  return std::min<std::common_type_t<A, B>>(a, b);
}
template <class A, class B>
std::common_type_t<A, B> max(A a, B b) {
  return std::max<std::common_type_t<A, B>>(a, b);
}
// A GPU has these for float too, where C's would work in double.
using std::fma;
using std::fmax;
using std::sqrt;

template <class Real>
Real rsqrt(Real value) {
  return 1 / std::sqrt(value);
}
inline void sincospi(double half_turns, double* sine, double* cosine) {
  const long double angle = std::remainder(half_turns, 2.0) * std::numbers::pi_v<long double>;
  *sine = static_cast<double>(std::sin(angle));
  *cosine = static_cast<double>(std::cos(angle));
}
inline void sincospif(float half_turns, float* sine, float* cosine) {
  *sine = static_cast<float>(std::sin(half_turns * std::numbers::pi));
  *cosine = static_cast<float>(std::cos(half_turns * std::numbers::pi));
}

inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }
inline int __double2hiint(double value) {
  return static_cast<int>(std::bit_cast<std::int64_t>(value) >> 32);
}
inline int __double2loint(double value) {
  return static_cast<int>(std::bit_cast<std::int64_t>(value));
}
inline double __hiloint2double(int high, int low) {
  return std::bit_cast<double>(std::int64_t{high} << 32 | static_cast<unsigned>(low));
}

#ifdef __HIP_PLATFORM_AMD__
#define __GFX9__
inline void __builtin_amdgcn_fence(int /*order*/, const char* /*scope*/) {}
inline void __builtin_amdgcn_s_sleep(int /*length*/) { static_cast<void>(emulator::read_clock()); }
inline void __builtin_amdgcn_wave_barrier() { emulator::meet_wave(); }
template <class T>
T __shfl_xor(T value, int distance, int width) {
  return emulator::shuffle(value, distance < width ? distance : 0);
}
inline int __all(int holds) { return emulator::vote_all(holds); }
#else
#define __sincosf sincosf
inline void __nanosleep(unsigned /*length*/) { static_cast<void>(emulator::read_clock()); }
inline void __syncwarp() { emulator::meet_wave(); }
template <class T>
T __shfl_xor_sync(unsigned /*lanes*/, T value, int distance) {
  return emulator::shuffle(value, distance % emulator::wave_size);
}
inline int __all_sync(unsigned /*lanes*/, int holds) { return emulator::vote_all(holds); }
#endif
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
