#include "core/runtime/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

__extension__ using Int128 = __int128;

// Leaves room for the status word's fault bits, and for rounding up to whole tiles.
constexpr std::int64_t max_bytes = std::int64_t{1} << 60;

Int128 magnitude(Int128 value) { return value < 0 ? -value : value; }

std::uintptr_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

}  // namespace

std::size_t dense_bytes(Shape shape, DType dtype) {
  if (shape.rows < 0 || shape.cols < 0) {
    throw InvalidArgument{concat("the shape ", describe(shape, dtype), " is negative")};
  }
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(shape.rows, shape.cols, &bytes) ||
      __builtin_mul_overflow(bytes, static_cast<std::int64_t>(size_of(dtype)), &bytes) ||
      bytes > max_bytes) {
    throw InvalidArgument{concat("the size of ", describe(shape, dtype), " overflows")};
  }
  return static_cast<std::size_t>(bytes);
}

Footprint footprint(const ViewState& view) {
  const std::size_t dense = dense_bytes(view.shape, view.dtype);
  if (dense == 0) return {};
  // A small call asks this many times, nearly always of such a view.
  if (is_row_major(view) && address(view.data) + dense > address(view.data))
    return {static_cast<std::byte*>(view.data), dense};
  const Int128 down = Int128{view.shape.rows - 1} * view.strides.row;
  const Int128 across = Int128{view.shape.cols - 1} * view.strides.col;
  const Int128 elements = magnitude(down) + magnitude(across) + 1;
  const auto size = static_cast<std::int64_t>(size_of(view.dtype));
  const Int128 before = -std::min<Int128>(down, 0) - std::min<Int128>(across, 0);
  if (elements > max_bytes / size || before * size > address(view.data) ||
      address(view.data) + (elements - before) * size >
          std::numeric_limits<std::uintptr_t>::max()) {
    throw InvalidArgument{concat("the strides (", view.strides.row, ", ", view.strides.col, ") of ",
                                 describe(view.shape, view.dtype), " overflow the address space")};
  }
  return {static_cast<std::byte*>(view.data) - static_cast<std::ptrdiff_t>(before * size),
          static_cast<std::size_t>(elements * size)};
}

bool is_row_major(const ViewState& view) {
  return (view.shape.cols <= 1 || view.strides.col == 1) &&
         (view.shape.rows <= 1 || view.strides.row == view.shape.cols);
}

bool is_column_major(const ViewState& view) {
  return view.shape.rows > 1 && view.shape.cols > 1 &&
         magnitude(view.strides.row) < magnitude(view.strides.col);
}

bool overlaps_itself(const ViewState& view) {
  const auto [rows, cols] = view.shape;
  if (is_empty(view.shape)) return false;
  const Int128 down = magnitude(view.strides.row);
  const Int128 across = magnitude(view.strides.col);
  if ((rows > 1 && down == 0) || (cols > 1 && across == 0)) return true;
  return rows > 1 && cols > 1 && down <= across * (cols - 1) && across <= down * (rows - 1);
}

ViewState row_major_view(void* data, DType dtype, Shape shape) {
  return {data, dtype, shape, {shape.cols, 1}, std::nullopt, nullptr, nullptr, nullptr};
}

ViewState slice_rows(ViewState view, std::int64_t first, std::int64_t count) {
  view.data = static_cast<std::byte*>(view.data) +
              first * view.strides.row * static_cast<std::int64_t>(size_of(view.dtype));
  view.shape.rows = count;
  return view;
}

ViewState slice_columns(ViewState view, std::int64_t first, std::int64_t count) {
  view.data = region_of(view).at(0, first);
  view.shape.cols = count;
  return view;
}

ViewState transposed(ViewState view) {
  view.shape = {view.shape.cols, view.shape.rows};
  view.strides = {view.strides.col, view.strides.row};
  return view;
}

hal::Region region_of(const ViewState& view) {
  const auto size = static_cast<std::int64_t>(size_of(view.dtype));
  const auto [rows, cols] = view.shape;
  // The stride of an axis that has no second element is arbitrary, and could overflow.
  const bool empty = is_empty(view.shape);
  return {static_cast<std::byte*>(view.data),
          size,
          rows,
          cols,
          rows > 1 && !empty ? view.strides.row * size : 0,
          cols > 1 && !empty ? view.strides.col * size : size};
}

}  // namespace qferry::detail

std::size_t qferry::size_of(Shape shape, DType dtype) { return detail::dense_bytes(shape, dtype); }
