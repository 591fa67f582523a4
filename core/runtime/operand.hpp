// Views as kernels take them.
#pragma once

#include "core/hal/kernel.hpp"
#include "core/runtime/layout.hpp"

namespace qferry::detail {

[[nodiscard]] inline hal::Matrix matrix_of(const ViewState& view, std::int64_t first_row,
                                           std::int64_t rows) {
  const std::int64_t cols = view.shape.cols;
  // The stride of an axis of one element is arbitrary; kernels get a harmless one.
  const std::int64_t row_stride = rows > 1 ? view.strides.row : 0;
  return {region_of(view).at(first_row, 0), view.dtype, rows, cols, row_stride,
          cols > 1 ? view.strides.col : 1};
}

[[nodiscard]] inline hal::Matrix matrix_of(const ViewState& view) {
  return matrix_of(view, 0, view.shape.rows);
}

/// A view that an Operation's kernels can use.
struct Operand : ViewState {
  operator hal::Matrix() const { return matrix_of(*this); }
};

}  // namespace qferry::detail
