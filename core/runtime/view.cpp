#include "qferry/view.hpp"

#include <limits>

#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

Shape bytes_shape(std::size_t size, std::size_t element_bytes) {
  if (size > std::numeric_limits<std::int64_t>::max() / element_bytes) {
    throw InvalidArgument{concat("the size of ", size, " elements of ",
                                 counted(element_bytes, "byte"), " overflows")};
  }
  return {static_cast<std::int64_t>(size), static_cast<std::int64_t>(element_bytes)};
}

ViewState block_of(ViewState view, Shape first, Shape shape) {
  const auto fits = [](std::int64_t start, std::int64_t count, std::int64_t length) {
    return start >= 0 && count >= 0 && start <= length && count <= length - start;
  };
  if (!fits(first.rows, shape.rows, view.shape.rows) ||
      !fits(first.cols, shape.cols, view.shape.cols)) {
    throw InvalidArgument{concat(describe(view.shape, view.dtype), " has no ", shape.rows, " x ",
                                 shape.cols, " from row ", first.rows, " and column ", first.cols)};
  }
  if (footprint(view).bytes > 0 && !is_empty(shape))
    view.data = region_of(view).at(first.rows, first.cols);
  view.shape = shape;
  return view;
}

View reshape(const ViewState& bytes, Shape shape, DType dtype, std::size_t element_bytes) {
  const auto elements = static_cast<std::int64_t>(dense_bytes(shape, DType::uint8));
  if (elements > bytes.shape.rows) {
    throw InvalidArgument{concat("the shape ", shape.rows, " x ", shape.cols,
                                 " runs past a buffer of ", counted(bytes.shape.rows, "element"))};
  }
  ViewState view = bytes;
  view.dtype = dtype;
  const Shape row =
      bytes_shape(static_cast<std::size_t>(shape.cols), element_bytes / size_of(dtype));
  view.shape = {shape.rows, row.rows * row.cols};
  view.strides = {view.shape.cols, 1};
  return Internals::make<View>(std::move(view));
}

}  // namespace qferry::detail
