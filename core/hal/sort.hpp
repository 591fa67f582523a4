// Sorting and scanning, which a GPU leaves to its vendor's library.
#pragma once

#include <cstdint>

#include "core/hal/kernel.hpp"

namespace qferry::hal {

/// Stable, by the lowest `bits` of the keys, whose other bits are 0.
struct SortPairs {
  Span<const std::uint64_t> keys;
  Span<const std::uint32_t> values;
  Span<std::uint64_t> sorted_keys;
  Span<std::uint32_t> sorted_values;
  int bits;
  /// Of Device::sort_workspace() bytes.
  Span<std::byte> workspace;

  static constexpr const char* name = "sort";
  void declare(Uses& uses) const {
    uses.reads(keys, values).writes(sorted_keys, sorted_values, workspace);
  }
};

/// Each sum includes its own term, and wraps at 2^32.
struct InclusiveSum {
  Span<const std::uint32_t> terms;
  Span<std::uint32_t> sums;
  /// Of Device::scan_workspace() bytes.
  Span<std::byte> workspace;

  static constexpr const char* name = "scan";
  void declare(Uses& uses) const { uses.reads(terms).writes(sums, workspace); }
};

}  // namespace qferry::hal
