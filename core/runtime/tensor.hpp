// Other libraries' arrays have any number of axes, and ours are matrices.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "qferry/view.hpp"

namespace qferry::detail {

/// A matrix, and the axes that it stands for: fewer than two are its one row, and those after the
/// first are its columns.
struct Tensor {
  ViewState view;
  std::vector<std::int64_t> axes;
  bool is_read_only = false;

  /// Of the axes, in elements.
  [[nodiscard]] std::vector<std::int64_t> strides() const;
};

/// The memory at `view.data` with these axes. Empty `strides` are row-major.
/// Throws InvalidArgument if the axes of a row do not step evenly through it.
[[nodiscard]] Tensor with_axes(ViewState view, std::span<const std::int64_t> axes,
                               std::span<const std::int64_t> strides = {});

/// "(3, 4)", as Python writes a shape.
[[nodiscard]] std::string describe(std::span<const std::int64_t> axes);

}  // namespace qferry::detail
