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
  /// Dense, and of the cotangents' type. Products have no use for them.
  Matrix states;
  /// Dense float64, with a row for each tile.
  Matrix sums;
  int qubits;
  StatusWord status;
};

/// Each call only queues work. Unless it says otherwise, a row of sums has the columns of a sample.
class GradientKernels : public Interface {
 public:
  /// Sets the sums, and reports bad rows.
  virtual void product_gradients(Stream& stream, const GradientArgs& args, ProductMap map) = 0;
  /// Adds the derivatives of the phases that were just applied: those of `layers`, or else of iqp.
  virtual void phase_gradients(Stream& stream, const GradientArgs& args,
                               const std::optional<Layers>& layers) = 0;
  /// Takes the states and cotangents back through `pass`, and adds its derivatives. The tiles are
  /// its own.
  virtual void undo_pauli(Stream& stream, const GradientArgs& args, const PauliPass& pass) = 0;
  /// Sets two sums: the state's real inner products with its cotangent and with its padded sample.
  virtual void overlaps(Stream& stream, const GradientArgs& args, PadValue pad_with) = 0;
  /// Amplitude's gradient, from overlaps that have been added up for whole rows.
  virtual void project(Stream& stream, const GradientArgs& args, const Matrix& gradients) = 0;
  /// Adds each row's tiles, into float32 or float64.
  virtual void add_tiles(Stream& stream, const Matrix& sums, const Matrix& totals) = 0;
};

}  // namespace qferry::hal
