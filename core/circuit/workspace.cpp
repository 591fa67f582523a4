#include "core/circuit/workspace.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/hal/circuit.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

constexpr std::size_t part_alignment = 16;

}  // namespace

std::size_t usual_workspace_bytes(Device device) {
  // About what the CPU's caches hold, and enough to fill a GPU.
  return std::size_t{device.is_cpu() ? 32U : 512U} << 20;
}

Workspace::Part Workspace::reserve(std::int64_t values_a_row, DType dtype) {
  const std::size_t units =
      (dense_bytes({1, values_a_row}, dtype) + part_alignment - 1) / part_alignment;
  return {std::exchange(row_bytes_, row_bytes_ + units * part_alignment), dtype};
}

void Workspace::allocate(Operation& op, std::int64_t rows, std::optional<std::size_t> budget,
                         std::size_t elsewhere) {
  const std::size_t needed = row_bytes_ + elsewhere;
  if (budget && *budget < needed) {
    throw InvalidArgument{concat("the memory budget of ", readable_bytes(*budget),
                                 " is too small: one row needs ", readable_bytes(needed))};
  }
  if (rows == 0) return;
  const std::size_t allowed = budget.value_or(usual_workspace_bytes(op.stream().device()));
  const auto fitting =
      static_cast<std::int64_t>(std::clamp<std::size_t>(allowed / needed, 1, hal::max_rows_a_pass));
  const std::int64_t runs = (rows - 1) / fitting + 1;
  rows_at_once_ = (rows - 1) / runs + 1;
  block_ = op.scratch({rows_at_once_, static_cast<std::int64_t>(row_bytes_)}, DType::uint8);
}

Operand Workspace::view(Part part, Shape shape) const {
  Operand view{row_major_view(
      static_cast<std::byte*>(block_.data) + part.row_offset * rows_at_once_, part.dtype, shape)};
  view.device = block_.device;
  return view;
}

hal::Matrix folded(Operation& op, hal::Matrix parts) {
  constexpr std::int64_t parts_a_thread = 32;
  while (parts.rows > 0 && parts.cols > parts_a_thread) {
    const std::int64_t kept = (parts.cols - 1) / parts_a_thread + 1;
    op.launch(hal::FoldColumns{parts, kept});
    parts.cols = kept;
  }
  return parts;
}

}  // namespace qferry::detail
