// Sorting and scanning, by rocPRIM.
#pragma once

#include <hip/hip_runtime.h>

#ifdef __HIP_PLATFORM_NVIDIA__
#include "backends/cuda/vendor_sort.cuh"
#else

#include <cstdint>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>

namespace qferry::hal::gpu::vendor {

inline hipError_t sort_pairs(void* workspace, std::size_t& bytes, const std::uint64_t* keys,
                             std::uint64_t* sorted_keys, const std::uint32_t* values,
                             std::uint32_t* sorted_values, int count, int bits,
                             hipStream_t stream) {
  return rocprim::radix_sort_pairs(workspace, bytes, keys, sorted_keys, values, sorted_values,
                                   count, 0, bits, stream);
}

inline hipError_t inclusive_sum(void* workspace, std::size_t& bytes, const std::uint32_t* terms,
                                std::uint32_t* sums, int count, hipStream_t stream) {
  return rocprim::inclusive_scan(workspace, bytes, terms, sums, count,
                                 rocprim::plus<std::uint32_t>{}, stream);
}

}  // namespace qferry::hal::gpu::vendor

#endif
