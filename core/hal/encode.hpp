// The encoding kernels, one for each family. A row's bits depend on nothing but its values, their
// type, the encoding and the qubits.
#pragma once

#include "core/hal/families.hpp"
#include "core/hal/kernel.hpp"

namespace qferry::hal {

struct EncodeArgs {
  Matrix samples;
  Matrix states;
  int qubits;
  StatusWord status;

  static constexpr const char* name = "encode";
  void declare(Uses& uses) const { uses.reads(samples).writes(states).reports(status); }
};

/// What rows of amplitudes are padded with.
struct PadValue {
  double re = 0;
  double im = 0;
};

/// Rows padded, and scaled to length 1.
struct Normalise : EncodeArgs {
  /// 0 for rows that need none.
  double pad_with;
};

/// Multiplies each amplitude by `factor`.
struct ShiftPhase {
  Matrix states;
  PadValue factor;

  static constexpr const char* name = "encode";
  void declare(Uses& uses) const { uses.writes(states); }
};

/// Tensor products of one-qubit states.
struct EncodeProduct : EncodeArgs {
  ProductMap map;
};

/// A quadratic phase, whose weights are the row, between two layers of Hadamard gates.
struct EncodeIqp : EncodeArgs {};

/// Quadratic phases, whose weights come from the row's first n values, each after such a layer.
struct EncodeLayers : EncodeArgs {
  Layers layers;
};

}  // namespace qferry::hal
