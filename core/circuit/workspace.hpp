#pragma once

#include <optional>

#include "core/runtime/operation.hpp"

namespace qferry::detail {

/// One block of scratch memory for as many rows as a budget allows, cut into parts.
class Workspace {
 public:
  struct Part {
    std::size_t row_offset = 0;
    DType dtype = DType::float64;
  };

  /// Before allocate().
  [[nodiscard]] Part reserve(std::int64_t values_a_row, DType dtype);
  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }

  /// For even runs of `rows`. Throws InvalidArgument if the `budget` does not hold one row.
  /// That also covers the bytes that each row takes `elsewhere`.
  void allocate(Operation& op, std::int64_t rows, std::optional<std::size_t> budget,
                std::size_t elsewhere = 0);
  [[nodiscard]] std::int64_t rows_at_once() const { return rows_at_once_; }

  /// Row-major, and of no more values than were reserved for that many rows.
  [[nodiscard]] Operand view(Part part, Shape shape) const;

 private:
  std::size_t row_bytes_ = 0;
  std::int64_t rows_at_once_ = 0;
  ViewState block_;
};

/// The budget where the caller gives none.
[[nodiscard]] std::size_t usual_workspace_bytes(Device device);

/// Adds up each row of `parts` until a kernel's thread can finish it, and gives what is left.
[[nodiscard]] hal::Matrix folded(Operation& op, hal::Matrix parts);

}  // namespace qferry::detail
