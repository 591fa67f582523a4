#pragma once

#include <cstddef>
#include <cstdint>

namespace qferry::hal {

/// The bytes of a matrix, whose steps count bytes and may be negative.
struct Region {
  std::byte* data;
  std::int64_t element_bytes;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t row_step;
  std::int64_t col_step;

  [[nodiscard]] static Region of_bytes(const void* data, std::size_t bytes) {
    const auto count = static_cast<std::int64_t>(bytes);
    return {static_cast<std::byte*>(const_cast<void*>(data)), 1, 1, count, count, 1};
  }

  [[nodiscard]] std::size_t bytes() const {
    return static_cast<std::size_t>(rows * cols * element_bytes);
  }
  [[nodiscard]] std::byte* at(std::int64_t row, std::int64_t col) const {
    return data + row * row_step + col * col_step;
  }
  [[nodiscard]] bool is_row_major() const {
    return (cols <= 1 || col_step == element_bytes) &&
           (rows <= 1 || row_step == cols * element_bytes);
  }
  /// The same shape, row-major at `place`.
  [[nodiscard]] Region packed_at(std::byte* place) const {
    return {place, element_bytes, rows, cols, cols * element_bytes, element_bytes};
  }
};

[[nodiscard]] inline Region rows_of(Region region, std::int64_t first, std::int64_t count) {
  region.data = region.at(first, 0);
  region.rows = count;
  return region;
}

}  // namespace qferry::hal
