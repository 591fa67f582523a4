#pragma once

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

}  // namespace qferry::hal
