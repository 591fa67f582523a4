// The kernels of the vector-Jacobian products. Each tile of a state adds its share to sums of its
// own, which are then added in a fixed order, so a gradient's bits do not depend on timing.
#pragma once

#include <optional>

#include "core/hal/encode.hpp"

namespace qferry::hal {

inline constexpr int gradient_tile_qubits = 12;

struct GradientArgs {
  Matrix samples;
  /// The loss's gradient in the states.
  Matrix cotangents;
  /// Dense, and of the cotangents' type. Empty for products.
  Matrix states;
  /// Dense float64. A row is a tile's and, unless the kernel says otherwise, as wide as a sample.
  Matrix sums;
  int qubits;
  StatusWord status;

  static constexpr const char* name = "gradient";
  void declare(Uses& uses) const {
    uses.reads(samples, cotangents, states).writes(sums).reports(status);
  }
};

/// Sets the sums.
struct ProductGradients : GradientArgs {
  ProductMap map;
};

/// Adds the derivatives of the phases that were just applied: those of `layers`, or else of iqp.
struct PhaseGradients : GradientArgs {
  std::optional<Layers> layers;
};

/// Sets two sums: the state's real inner products with its cotangent and with its padded sample.
struct SumOverlaps : GradientArgs {
  PadValue pad_with;
};

/// Amplitude's gradient, from overlaps that have been added up for whole rows.
struct Project : GradientArgs {
  Matrix gradients;

  void declare(Uses& uses) const { uses.reads(cotangents, states, sums).writes(gradients); }
};

/// Adds each row's tiles, into float32 or float64.
struct AddTiles {
  Matrix sums;
  Matrix totals;

  static constexpr const char* name = "sum of tiles";
  void declare(Uses& uses) const { uses.reads(sums).writes(totals); }
};

}  // namespace qferry::hal
