#include "core/runtime/tensor.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

std::vector<std::int64_t> Tensor::strides() const {
  std::vector<std::int64_t> steps(axes.size(), view.strides.col);
  for (std::size_t axis = axes.size(); axis > 2; --axis) {
    steps[axis - 2] = steps[axis - 1] * axes[axis - 1];
  }
  if (axes.size() > 1) steps[0] = view.strides.row;
  return steps;
}

Tensor with_axes(ViewState view, std::span<const std::int64_t> axes,
                 std::span<const std::int64_t> strides) {
  if (std::ranges::any_of(axes, [](std::int64_t length) { return length < 0; })) {
    throw InvalidArgument{concat("the shape ", describe(axes), " is negative")};
  }
  // No stride matters in an empty array, or on an axis of one element.
  if (std::ranges::find(axes, 0) != axes.end()) strides = {};
  const std::size_t first_of_row = axes.size() > 1 ? 1 : 0;
  std::int64_t cols = 1;
  std::int64_t col_stride = 1;
  for (std::size_t axis = axes.size(); axis-- > first_of_row;) {
    if (!strides.empty() && axes[axis] > 1) {
      if (cols == 1) col_stride = strides[axis];
      if (strides[axis] % cols != 0 || strides[axis] / cols != col_stride) {
        throw InvalidArgument{concat("the strides ", describe(strides), " of the shape ",
                                     describe(axes), " do not let the axes after the first count ",
                                     "as one row; use a contiguous array")};
      }
    }
    if (__builtin_mul_overflow(cols, axes[axis], &cols)) {
      throw InvalidArgument{concat("the size of the shape ", describe(axes), " overflows")};
    }
  }
  view.shape = {first_of_row == 1 ? axes[0] : 1, cols};
  view.strides = {view.shape.rows > 1 && !strides.empty() ? strides[0] : cols, col_stride};
  return {std::move(view), {axes.begin(), axes.end()}};
}

std::string describe(std::span<const std::int64_t> axes) {
  std::vector<std::string> lengths;
  for (const std::int64_t length : axes) lengths.push_back(std::to_string(length));
  return concat('(', comma_separated(lengths), axes.size() == 1 ? ",)" : ")");
}

}  // namespace qferry::detail
