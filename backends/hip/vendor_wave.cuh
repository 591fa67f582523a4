// The device code that differs between vendors.
#pragma once

#include <hip/hip_runtime.h>

#ifdef __HIP_PLATFORM_NVIDIA__
#include "backends/cuda/vendor_wave.cuh"
#else

namespace qferry::hal::gpu::vendor {

// For device code alone: one build may hold both kinds. HIP runs RDNA only with 32 lanes.
#ifdef __GFX9__
inline constexpr int wave_size = 64;
#else
inline constexpr int wave_size = 32;
#endif
inline constexpr int shared_limit = 64 * 1024;
/// The shared memory would not hold as many as were tuned for.
constexpr int tuned_blocks(int /*blocks*/) { return 1; }

template <class T>
__device__ __forceinline__ T shuffle_xor(T value, int distance) {
  return __shfl_xor(value, distance, wave_size);
}

__device__ __forceinline__ bool all_in_wave(bool holds) { return __all(holds) != 0; }

/// The lanes run in step, so this only keeps the compiler from moving memory accesses across it.
__device__ __forceinline__ void sync_wave() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

__device__ __forceinline__ void prefetch(const void* /*address*/) {}
__device__ __forceinline__ void prefetch_for_all(const void* /*address*/) {}

#ifdef __HIP_DEVICE_COMPILE__
__device__ __forceinline__ float from_float16(unsigned short bits) {
  return __builtin_bit_cast(_Float16, bits);
}
#endif

__device__ __forceinline__ void pause() { __builtin_amdgcn_s_sleep(8); }

/// Not the hardware's own sine, whose error HIP does not bound.
__device__ __forceinline__ void sincos_of_turn(int turn, float* sine, float* cosine) {
  sincospif(static_cast<float>(turn) * 0x1p-31F, sine, cosine);
}

}  // namespace qferry::hal::gpu::vendor

#endif
