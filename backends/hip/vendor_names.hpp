#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <limits>

#include "core/hal/device.hpp"

/// A runtime name that differs between vendors only in its prefix.
#define QFERRY_GPU(name) hip##name

namespace qferry::hal::gpu::vendor {

inline constexpr const char* name = "hip";
inline constexpr const char* alias = "rocm";  // as JAX calls them
/// AMD's runtime answers a question about an event through the event's stream. That may have been
/// destroyed, or be capturing a graph, which the question then spoils.
inline constexpr bool polls_words = true;
#ifdef __HIP_PLATFORM_NVIDIA__
inline constexpr DlpackFacts dlpack{2, StreamNumbers::defaults_are_one_and_two};  // kDLCUDA
#else
inline constexpr DlpackFacts dlpack{10, StreamNumbers::default_is_zero};  // kDLROCM
#endif

using DeviceProperties = hipDeviceProp_t;
/// What a thread has current: a device's ordinal.
using Current = int;

// hipStreamLegacy, which is 1, came with HIP 6.2, whose calls do not all take it.
inline hipStream_t legacy_stream() { return nullptr; }
inline bool is_legacy_stream(void* handle) { return reinterpret_cast<std::uintptr_t>(handle) <= 1; }

/// AMD counts a launch's threads, not its blocks, in 32 bits.
constexpr std::int64_t max_blocks(int threads) {
  return std::numeric_limits<std::uint32_t>::max() / threads;
}

/// Coherent, or the host might not see a word that a running stream writes.
inline hipError_t allocate_pinned(void** block, std::size_t bytes) {
  return hipHostMalloc(block, bytes,
                       hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent);
}
inline hipError_t free_pinned(void* block) { return hipHostFree(block); }

}  // namespace qferry::hal::gpu::vendor
