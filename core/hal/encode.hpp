// The encoding kernels as core sees them: one call for each family.
#pragma once

#include <cstdint>

#include "core/hal/circuits.hpp"
#include "core/hal/device.hpp"
#include "core/hal/status_word.hpp"
#include "qferry/dtype.hpp"

namespace qferry::hal {

/// Strides count elements. `data` is aligned for one real number, and maybe no more.
struct Matrix {
  void* data;
  DType dtype;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t row_stride;
  std::int64_t col_stride;
};

/// Core has checked all of it, and there is at least one row.
struct EncodeArgs {
  Matrix samples;
  Matrix states;
  int qubits;
  StatusWord status;
};

/// What rows of amplitudes are padded with.
struct PadValue {
  double re = 0;
  double im = 0;
};

/// Each call only queues work, and allocates no device memory. A bad row becomes NaN and is
/// reported. A row's bits depend on nothing but its values, their type, the encoding and the
/// qubits.
class EncodeKernels : public Interface {
 public:
  /// Rows padded, and scaled to length 1.
  virtual void normalise(Stream& stream, const EncodeArgs& args, double pad_with) = 0;
  /// Multiplies each amplitude by exp(i `angle`).
  virtual void shift_phase(Stream& stream, const Matrix& states, double angle) = 0;
  /// Tensor products of one-qubit states.
  virtual void product(Stream& stream, const EncodeArgs& args, ProductMap map) = 0;
  /// A quadratic phase, whose weights are the row, between two layers of Hadamard gates.
  virtual void iqp(Stream& stream, const EncodeArgs& args) = 0;
  /// Quadratic phases, whose weights come from the row's first n values, each after such a layer.
  virtual void layered(Stream& stream, const EncodeArgs& args, const Layers& layers) = 0;
  /// Gates one at a time.
  virtual void pauli(Stream& stream, const EncodeArgs& args, const PauliPass& pass) = 0;
};

}  // namespace qferry::hal
