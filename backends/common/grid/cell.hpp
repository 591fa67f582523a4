// The cell of voxels around a point.
#pragma once

#include <algorithm>

#include "backends/common/numbers.hpp"
#include "core/hal/index_grid.hpp"

namespace qferry::hal {

/// A corner's share along one axis.
template <class Real>
QFERRY_KERNEL_INLINE Real share_of(const Cell<Real>& cell, int corner, int axis) {
  return (corner >> (2 - axis) & 1) != 0 ? cell.fraction[axis] : 1 - cell.fraction[axis];
}

template <class Real>
QFERRY_KERNEL_INLINE Real weight_of(const Cell<Real>& cell, int corner) {
  return share_of(cell, corner, 0) * share_of(cell, corner, 1) * share_of(cell, corner, 2);
}

template <class Real>
QFERRY_KERNEL_INLINE const Real* row_in(const Matrix& matrix, std::int64_t row) {
  return static_cast<const Real*>(matrix.data) + row * matrix.row_stride;
}

#if !defined(__CUDACC__) && !defined(__HIP__)
/// Asks for the rows from `begin` up to `end` that a later point will use. They lie anywhere, and a
/// CPU has no other threads to hide the wait.
template <class Real>
__attribute__((always_inline)) inline void prefetch_rows(Span<const Cell<Real>> cells,
                                                         std::int64_t point, const Matrix& features,
                                                         std::int64_t begin, std::int64_t end) {
  constexpr std::int64_t ahead = 4;
  constexpr std::int64_t line = 64 / sizeof(Real);
  if (point + ahead >= std::ssize(cells) || features.col_stride != 1) return;
  for (const std::int32_t row : cells[point + ahead].rows) {
    if (row < begin || row >= end) continue;
    for (std::int64_t col = 0; col < std::min(features.cols, 4 * line); col += line)
      __builtin_prefetch(row_in<Real>(features, row) + col);
  }
}
#endif

}  // namespace qferry::hal
