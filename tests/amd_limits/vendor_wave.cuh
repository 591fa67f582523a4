// Takes the place of the vendor's file, so that an NVIDIA GPU runs the kernels as they are built
// for AMD's CDNA. Two warps make a wave, and meet at a barrier of their own.
#pragma once

#include <cuda_runtime.h>

namespace qferry::hal::gpu::vendor {

inline constexpr int wave_size = 64;
inline constexpr int shared_limit = 64 * 1024;
inline constexpr int max_threads = 512;

// Barrier 0 is the block's.
__device__ __forceinline__ void sync_wave() {
  __barrier_sync_count(1 + threadIdx.x / wave_size, wave_size);
}

template <class T>
__device__ __forceinline__ T shuffle_xor(T value, int distance) {
  if (distance < 32) return __shfl_xor_sync(0xffffffffU, value, distance);
  __shared__ T offered[max_threads];
  offered[threadIdx.x] = value;
  sync_wave();
  const T taken = offered[threadIdx.x ^ distance];
  sync_wave();
  return taken;
}

__device__ __forceinline__ void sincos_half_turns(float angle, float* sine, float* cosine) {
  sincospif(angle, sine, cosine);
}

}  // namespace qferry::hal::gpu::vendor
