// A view's rows as kernels take them.
#pragma once

#include "core/hal/encode.hpp"
#include "core/runtime/layout.hpp"

namespace qferry::detail {

[[nodiscard]] inline hal::Matrix matrix_of(const ViewState& view, std::int64_t first_row,
                                           std::int64_t rows) {
  const std::int64_t cols = view.shape.cols;
  // The stride of an axis of one element is arbitrary; kernels get a harmless one.
  return {region_of(view).at(first_row, 0), view.dtype, rows, cols, rows > 1 ? view.strides.row : 0,
          cols > 1 ? view.strides.col : 1};
}

}  // namespace qferry::detail
