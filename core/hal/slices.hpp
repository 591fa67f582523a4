// Inner products of float32 rows from exact products of int8, for a device that has_byte_products.
// A row is scaled to whole numbers of 24 bits, whose three digits in base 256 are its slices.
#pragma once

#include "core/hal/kernel.hpp"

namespace qferry::hal {

inline constexpr int slice_count = 3;
/// The products of two rows' digits come in five weights, each 1/256 of the last. The least of
/// them is left out.
inline constexpr int product_count = 4;

/// A row's slices lie side by side, the highest first, or on the right the lowest. So the products
/// of one weight are one inner product. On the right, a complex row is followed by itself times -i,
/// which gives the imaginary part.
struct SliceRows {
  /// float32 or complex64, without gaps in a row.
  Matrix rows;
  bool is_right;
  /// What these have beyond the rows and their length becomes zeros.
  Matrix slices;
  /// What a highest digit counts, for each row of slices.
  Span<float> scales;

  static constexpr const char* name = "slicing";
  void declare(Uses& uses) const { uses.reads(rows).writes(slices, scales); }
};

struct SumSlices {
  /// int32, by weight from the highest, with whole vectors in each row.
  Batch products;
  Span<const float> left_scales;
  Span<const float> right_scales;
  Matrix overlaps;
  bool adds;

  static constexpr const char* name = "sum of slices";
  void declare(Uses& uses) const {
    uses.reads(products, left_scales, right_scales).writes(overlaps);
  }
};

}  // namespace qferry::hal
