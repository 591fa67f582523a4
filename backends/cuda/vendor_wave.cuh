// The device code that differs between vendors.
#pragma once

#include <cuda_runtime.h>

#include <numbers>

namespace qferry::hal::gpu::vendor {

inline constexpr int wave_size = 32;
/// Bytes of shared memory that a multiprocessor's blocks may have between them, on an H100.
inline constexpr int shared_limit = 227 * 1024;
/// For the blocks a multiprocessor in a kernel's launch bounds, which were tuned on these GPUs.
constexpr int tuned_blocks(int blocks) { return blocks; }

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

/// Asks for it to be in the cache that all multiprocessors share.
__device__ __forceinline__ void prefetch_for_all([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

#ifdef __CUDA_ARCH__
__device__ __forceinline__ float from_float16(unsigned short bits) {
  float value = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
#endif

/// Within a loop that waits for another block.
__device__ __forceinline__ void pause() { __nanosleep(200); }

/// Of 2 pi `turn` / 2^32. Within pi of zero, the hardware's own sine errs by under 5e-7.
__device__ __forceinline__ void sincos_of_turn(int turn, float* sine, float* cosine) {
  __sincosf(static_cast<float>(turn) * (std::numbers::pi_v<float> * 0x1p-31F), sine, cosine);
}

}  // namespace qferry::hal::gpu::vendor
