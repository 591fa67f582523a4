// Sorting and scanning, by CUB.
#pragma once

// Apart from the copy of CUB that the host program may have.
#define THRUST_CUB_WRAPPED_NAMESPACE qferry_cub

#include <cstdint>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "backends/gpu/runtime/vendor.hpp"

namespace qferry::hal::gpu::vendor {

inline NativeError as_native(cudaError_t error) {
#ifdef __HIP_PLATFORM_NVIDIA__
  return hipCUDAErrorTohipError(error);
#else
  return error;
#endif
}

inline NativeError sort_pairs(void* workspace, std::size_t& bytes, const std::uint64_t* keys,
                              std::uint64_t* sorted_keys, const std::uint32_t* values,
                              std::uint32_t* sorted_values, int count, int bits,
                              cudaStream_t stream) {
  return as_native(qferry_cub::cub::DeviceRadixSort::SortPairs(
      workspace, bytes, keys, sorted_keys, values, sorted_values, count, 0, bits, stream));
}

inline NativeError inclusive_sum(void* workspace, std::size_t& bytes, const std::uint32_t* terms,
                                 std::uint32_t* sums, int count, cudaStream_t stream) {
  return as_native(
      qferry_cub::cub::DeviceScan::InclusiveSum(workspace, bytes, terms, sums, count, stream));
}

}  // namespace qferry::hal::gpu::vendor
