#pragma once

#include <cstdint>

#include "qferry/api.hpp"

namespace qferry {

/// What the ordering checker's devices, "check:0" to "check:3", have seen since the process
/// started.
struct CheckerCounts {
  /// Each is also thrown once, as an OrderingError.
  std::uint64_t reports = 0;
  /// Times that the host waited for a stream, an event or a whole device.
  std::uint64_t host_syncs = 0;
};

[[nodiscard]] QFERRY_API CheckerCounts checker_counts();

}  // namespace qferry
