// What the contract suite's own build of the library offers beyond the real one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "qferry/stream.hpp"

namespace qferry::test {

/// Gives each stream staging lanes of its own for transfers of both sizes.
QFERRY_API void warm_lanes(std::span<const Stream> streams, std::size_t small_bytes,
                           std::size_t large_bytes);

struct KernelNames {
  std::vector<std::string> cpu;
  /// Empty in a build without a GPU backend.
  std::vector<std::string> gpu;
};
[[nodiscard]] QFERRY_API KernelNames registered_kernels();

}  // namespace qferry::test
