#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <limits>

#include "core/hal/device.hpp"

/// A runtime name that differs between vendors only in its prefix.
#define QFERRY_GPU(name) cuda##name

namespace qferry::hal::gpu::vendor {

inline constexpr const char* name = "cuda";
inline constexpr const char* alias = "";
inline constexpr bool polls_words = false;
inline constexpr DlpackFacts dlpack{2, StreamNumbers::defaults_are_one_and_two};  // kDLCUDA

using DeviceProperties = cudaDeviceProp;
/// What a thread has current: a driver context, or none.
using Current = void*;

inline cudaStream_t legacy_stream() { return cudaStreamLegacy; }
inline bool is_legacy_stream(void* handle) {
  return handle == nullptr || handle == cudaStreamLegacy;
}

constexpr std::int64_t max_blocks(int /*threads*/) { return std::numeric_limits<int>::max(); }

inline cudaError_t allocate_pinned(void** block, std::size_t bytes) {
  return cudaHostAlloc(block, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
}
inline cudaError_t free_pinned(void* block) { return cudaFreeHost(block); }

}  // namespace qferry::hal::gpu::vendor
