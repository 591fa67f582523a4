// The device code that differs between vendors.
#pragma once

#include <cuda_runtime.h>

#include <numbers>

namespace qferry::hal::gpu::vendor {

inline constexpr int wave_size = 32;
/// Bytes of shared memory that a multiprocessor's blocks may have between them, on an H100.
inline constexpr int shared_limit = 227 * 1024;

/// The value of the lane whose index differs by `distance`. The whole wave must call it.
template <class T>
__device__ __forceinline__ T shuffle_xor(T value, int distance) {
  return __shfl_xor_sync(0xffffffffU, value, distance);
}

/// Whether it holds in every lane. The whole wave must call it.
__device__ __forceinline__ bool all_in_wave(bool holds) {
  return __all_sync(0xffffffffU, holds) != 0;
}

/// A barrier among the wave's lanes, which also orders their use of shared memory.
__device__ __forceinline__ void sync_wave() { __syncwarp(); }

/// Asks for it to be in the nearest cache.
__device__ __forceinline__ void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}

/// Of `angle` x pi, for an angle in [-1, 1]. There the hardware's own sine errs by under 5e-7.
__device__ __forceinline__ void sincos_half_turns(float angle, float* sine, float* cosine) {
  __sincosf(angle * std::numbers::pi_v<float>, sine, cosine);
}

}  // namespace qferry::hal::gpu::vendor
