#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "qferry/array.hpp"

namespace qferry {

/// The rows of several grids, end to end. Grid i has those from offsets[i] up to offsets[i + 1].
/// The call that takes it checks it.
struct QFERRY_API Jagged {
  /// All of one grid.
  template <class Rows, class = std::enable_if_t<std::is_convertible_v<const Rows&, ConstView>>>
  Jagged(const Rows& all) : rows{all}, offsets{0, rows.shape().rows} {}
  Jagged(ConstView all, std::vector<std::int64_t> starts)
      : rows{std::move(all)}, offsets{std::move(starts)} {}

  /// Queues a copy of each grid's rows to `stream`'s device. Integers of several types become
  /// int64, and other mixtures float64. Throws InvalidArgument for rows of several widths, and
  /// for float32 beside another type, since its points are rounded to voxels in their own way.
  [[nodiscard]] static Jagged join(const Stream& stream, const std::vector<ConstView>& parts);

  ConstView rows;
  std::vector<std::int64_t> offsets;
};

}  // namespace qferry
