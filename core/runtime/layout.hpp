// Arithmetic on shapes and strides. Whatever could overflow throws InvalidArgument.
#pragma once

#include <cstddef>
#include <functional>

#include "core/base/region.hpp"
#include "core/base/text.hpp"

namespace qferry::detail {

[[nodiscard]] std::size_t dense_bytes(Shape shape, DType dtype);
[[nodiscard]] inline bool is_empty(Shape shape) { return shape.rows == 0 || shape.cols == 0; }

/// From a view's lowest byte to its highest, gaps included.
struct Footprint {
  std::byte* begin = nullptr;
  std::size_t bytes = 0;

  [[nodiscard]] std::byte* end() const { return begin + bytes; }
  [[nodiscard]] bool meets(Footprint other) const {
    return std::less{}(begin, other.end()) && std::less{}(other.begin, end());
  }
};
[[nodiscard]] Footprint footprint(const ViewState& view);

[[nodiscard]] bool is_row_major(const ViewState& view);
/// Whether neighbouring rows lie closer than neighbouring columns, with or without gaps.
[[nodiscard]] bool is_column_major(const ViewState& view);
/// Whether two elements may share an address.
[[nodiscard]] bool overlaps_itself(const ViewState& view);

[[nodiscard]] ViewState row_major_view(void* data, DType dtype, Shape shape);
[[nodiscard]] ViewState slice_rows(ViewState view, std::int64_t first, std::int64_t count);
[[nodiscard]] ViewState slice_columns(ViewState view, std::int64_t first, std::int64_t count);
[[nodiscard]] ViewState transposed(ViewState view);
/// For a view whose footprint is known not to overflow.
[[nodiscard]] hal::Region region_of(const ViewState& view);

}  // namespace qferry::detail
