#include "core/linalg/matrices.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>

#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/operand.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/error.hpp"

namespace qferry {

template <class Void>
BasicMatrices<Void>::BasicMatrices(const BasicView<Void>& stacked, std::int64_t count)
    : state_{detail::Internals::state(stacked), count} {
  std::int64_t& rows = state_.first.shape.rows;
  if (count == 1) return;
  if (count < 0 || (count == 0 ? rows : rows % count) != 0) {
    throw InvalidArgument{
        detail::concat(count, " matrices cannot share ", detail::counted(rows, "row"), " evenly")};
  }
  static_cast<void>(detail::footprint(state_.first));  // so that the stride cannot overflow
  rows = count == 0 ? stacked.shape().cols : rows / count;
  state_.stride = detail::is_empty(stacked.shape()) ? 0 : rows * state_.first.strides.row;
}

template <class Void>
BasicMatrices<Void>::BasicMatrices(const BasicView<Void>& first, std::int64_t count,
                                   std::int64_t stride)
    : state_{detail::Internals::state(first), count, stride} {
  if ((state_.first.buffer || state_.first.uses) && count > 1 && stride != 0) {
    throw InvalidArgument{
        "no matrix can follow a view of qferry's own memory; for matrices that are stacked in it, "
        "give only their count"};
  }
}

template class BasicMatrices<void>;
template class BasicMatrices<const void>;

namespace detail {
namespace {

/// All of the batch as one matrix, if each lies right below the last.
std::optional<ViewState> as_stack(const MatricesState& matrices) {
  ViewState stack = matrices.first;
  if (stack.shape.rows == 1) stack.strides.row = matrices.stride;
  if (matrices.count > 1 && matrices.stride != stack.shape.rows * stack.strides.row)
    return std::nullopt;
  stack.shape.rows *= matrices.count;
  return stack;
}

/// The same with a row for each matrix, if those are row-major.
std::optional<ViewState> as_rows(const MatricesState& matrices) {
  if (!is_row_major(matrices.first)) return std::nullopt;
  ViewState rows = matrices.first;
  rows.shape = {matrices.count, rows.shape.rows * rows.shape.cols};
  rows.strides = {matrices.stride, 1};
  return rows;
}

}  // namespace

bool is_empty(const MatricesState& matrices) {
  return matrices.count == 0 || is_empty(matrices.first.shape);
}

ViewState matrix_at(const MatricesState& matrices, std::int64_t index) {
  ViewState view = matrices.first;
  view.data = static_cast<std::byte*>(view.data) +
              index * matrices.stride * static_cast<std::int64_t>(size_of(view.dtype));
  return view;
}

MatricesState transposed(MatricesState matrices) {
  matrices.first = transposed(matrices.first);
  return matrices;
}

ViewState envelope(const MatricesState& matrices) {
  if (matrices.count == 1) return matrices.first;
  ViewState view = matrices.first;
  const Footprint one = footprint(view);
  view.data = one.begin;
  view.shape = {matrices.count, static_cast<std::int64_t>(one.bytes / size_of(view.dtype))};
  view.strides = {matrices.stride, 1};
  return view;
}

void check_matrices(const MatricesState& matrices, const Stream& stream, std::string_view role) {
  const DType dtype = matrices.first.dtype;
  if (dtype != DType::float32 && dtype != DType::float64) {
    throw InvalidArgument{concat("the ", role, " are float32 or float64, not ", name_of(dtype))};
  }
  if (matrices.count < 0)
    throw InvalidArgument{concat("there cannot be ", matrices.count, ' ', role)};
  check_for_kernel(envelope(matrices), stream, role);
}

void require_distinct(const MatricesState& matrices, std::string_view role) {
  if (is_empty(matrices)) return;
  const auto [shape, strides] = std::pair{matrices.first.shape, matrices.first.strides};
  const auto axis = [](std::int64_t step, std::int64_t length) {
    return std::pair{length > 1 ? std::abs(step) : 0, length};
  };
  std::array axes{axis(strides.row, shape.rows), axis(strides.col, shape.cols),
                  axis(matrices.stride, matrices.count)};
  std::ranges::sort(axes);
  std::int64_t reach = 0;
  for (const auto& [step, length] : axes) {
    if (length > 1 && step <= reach) {
      throw InvalidArgument{concat("the strides (",
                                   matrices.count > 1 ? concat(matrices.stride, ", ") : "",
                                   strides.row, ", ", strides.col, ") make the ", role, ", of ",
                                   shape.rows, " x ", shape.cols, ", overlap; a leading dimension",
                                   matrices.count > 1 ? " or a stride between matrices" : "",
                                   " is at least the length of what it steps over")};
    }
    reach += step * (length - 1);
  }
}

bool may_share_elements(const MatricesState& first, const MatricesState& second) {
  if (is_empty(first) || is_empty(second) ||
      !footprint(envelope(first)).meets(footprint(envelope(second))))
    return false;
  // Along a stride that both have, each may keep to its own part of every step.
  const auto size = static_cast<std::int64_t>(size_of(first.first.dtype));
  const auto reach_within = [&](const MatricesState& matrices, std::int64_t period) {
    const auto [shape, strides] = std::pair{matrices.first.shape, matrices.first.strides};
    std::int64_t reach = 1;
    for (const auto& [step, length] : {std::pair{strides.row, shape.rows},
                                       {strides.col, shape.cols},
                                       {matrices.stride, matrices.count}}) {
      if (length > 1 && step % period != 0) reach += step > 0 ? step * (length - 1) : period;
    }
    return reach;
  };
  const std::int64_t distance =
      (static_cast<std::byte*>(second.first.data) - static_cast<std::byte*>(first.first.data)) /
      size;
  const auto separates = [&](std::int64_t period) {
    if (period < 2) return false;
    const std::int64_t offset = (distance % period + period) % period;
    return reach_within(first, period) <= offset && offset + reach_within(second, period) <= period;
  };
  return std::ranges::none_of(
      std::array{first.first.strides.row, first.first.strides.col, first.stride, second.stride},
      separates);
}

MatricesState allocate_like(const Stream& stream, const MatricesState& matrices) {
  if (is_column_major(matrices.first))
    return transposed(allocate_like(stream, transposed(matrices)));
  const Shape shape = matrices.first.shape;
  const std::int64_t elements = shape.rows * shape.cols;
  ViewState first = allocate_matrix(stream, {matrices.count, elements}, matrices.first.dtype);
  first.shape = shape;
  first.strides = {shape.cols, 1};
  return {first, matrices.count, elements};
}

Completion copy_matrices(const Stream& stream, const MatricesState& target,
                         const MatricesState& source) {
  if (is_column_major(target.first))
    return copy_matrices(stream, transposed(target), transposed(source));
  for (const auto as_one : {as_stack, as_rows}) {
    const auto to = as_one(target);
    const auto from = as_one(source);
    if (to && from) return copy_matrix(stream, *to, *from);
  }
  const std::int64_t last = target.count - 1;
  for (std::int64_t i = 0; i < last; ++i)
    copy_matrix(stream, matrix_at(target, i), matrix_at(source, i));
  return copy_matrix(stream, matrix_at(target, last), matrix_at(source, last));
}

hal::Batch batch_of(const MatricesState& matrices) {
  return {matrix_of(matrices.first), matrices.count, matrices.count > 1 ? matrices.stride : 0};
}

std::optional<BlasMatrix> for_blas(const ViewState& view) {
  for (const bool is_transposed : {false, true}) {
    const ViewState seen = is_transposed ? transposed(view) : view;
    const auto [rows, cols] = seen.shape;
    const std::int64_t lead = cols > 1 ? seen.strides.col : rows;
    if ((rows > 1 && seen.strides.row != 1) || lead < rows ||
        std::max(lead, cols) > std::numeric_limits<int>::max()) {
      continue;
    }
    return BlasMatrix{{view.data, view.dtype, static_cast<int>(rows), static_cast<int>(cols),
                       static_cast<int>(lead)},
                      is_transposed};
  }
  return std::nullopt;
}

}  // namespace detail
}  // namespace qferry
