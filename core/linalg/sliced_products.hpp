// Inner products of unit rows in single precision, on a GPU's units for 8-bit integers.
#pragma once

#include "core/runtime/operation.hpp"

namespace qferry::detail {

class SlicedProducts {
 public:
  /// For tiles of up to `tile` overlaps, between rows of `width` values.
  struct Sizes {
    Shape tile;
    std::int64_t width;
    DType dtype;

    /// Whether the device can, and gains more than cutting the rows and adding up cost.
    [[nodiscard]] bool suit(Device device) const;
    [[nodiscard]] std::size_t bytes() const;
  };

  SlicedProducts(Operation& op, const Sizes& sizes);

  /// `overlaps` has a row for each of left's. On the diagonal, only its lower triangle is sure.
  void multiply(const ViewState& left, const ViewState& right, const ViewState& overlaps,
                bool is_diagonal, bool adds) const;

 private:
  struct Side {
    ViewState slices;
    ViewState scales;
  };

  [[nodiscard]] Side cut(Side memory, const ViewState& rows, bool is_right) const;
  void multiply_strip(const Side& left, const Side& right, std::int64_t first_row,
                      const hal::Matrix& overlaps, bool adds) const;

  Operation& op_;
  int parts_;
  Side left_;
  Side right_;
  ViewState products_;
};

}  // namespace qferry::detail
