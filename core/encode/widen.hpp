#pragma once

#include "core/runtime/operation.hpp"
#include "core/runtime/transfer.hpp"

namespace qferry::detail {

/// A copy of checked samples on the operation's device, with zeros after each row's values.
[[nodiscard]] inline Operand widened(Operation& op, const ViewState& samples, std::int64_t cols) {
  Operand wide = op.scratch({samples.shape.rows, cols}, samples.dtype);
  op.zero(wide);
  const ViewState own = slice_columns(wide, 0, samples.shape.cols);
  if (op.fence().is_captured()) {
    op.copy(own, samples);
  } else {
    copy_matrix(op.stream(), own, samples);
  }
  return wide;
}

}  // namespace qferry::detail
