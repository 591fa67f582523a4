#pragma once

#include "core/grid/operands.hpp"
#include "qferry/grid.hpp"

namespace qferry::detail {

/// A new result. `absent` is as in hal::FindCells.
[[nodiscard]] Operand sample_rows(Operation& op, const hal::GridTable& table,
                                  const hal::Places& points, const Operand& features,
                                  Interpolation mode, std::int32_t absent, hal::StatusWord status);

}  // namespace qferry::detail
