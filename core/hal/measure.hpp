// The kernels that measure dense states, and start their adjoints. An item of their work has up to
// held_amplitudes of a state, and writes one part of a sum.
#pragma once

#include "core/hal/circuit.hpp"

namespace qferry::hal {

/// Takes amplitude i ^ flips to i, times the factor and the parity of i & signs.
struct PauliTerm {
  std::uint64_t flips;
  std::uint64_t signs;
  double factor;
  /// Which column of the values it adds to.
  std::int32_t observable;
  /// For each amplitude of an item, the parity of the top bits that tell it from the others.
  std::uint16_t pattern;
  /// Whether the factor has an i in it.
  bool is_imaginary;
};

struct MeasureTerms {
  Region tables;
  const PauliTerm* terms;
  /// Each sum's terms.
  const Range* observables;
  int count;
  Matrix states;
  /// [count x rows, parts].
  Matrix sums;

  static constexpr const char* name = "expectation";
  void declare(Uses& uses) const { uses.reads(tables, states).writes(sums); }
};

/// Sets the adjoints of a loss whose gradient in the expectation values is `cotangents`.
struct ApplyTerms {
  Region tables;
  const PauliTerm* terms;
  int count;
  Matrix cotangents;
  Matrix states;
  Matrix adjoints;

  static constexpr const char* name = "gradient of expectation";
  void declare(Uses& uses) const { uses.reads(tables, cotangents, states).writes(adjoints); }
};

/// The qubit of each bit of an outcome.
struct MeasuredQubits {
  int count;
  std::uint8_t qubits[max_simulated_qubits];
  std::uint64_t others;
};

struct MeasureOutcomes {
  MeasuredQubits measured;
  Matrix states;
  /// [rows x outcomes, parts].
  Matrix sums;

  static constexpr const char* name = "probabilities";
  void declare(Uses& uses) const { uses.reads(states).writes(sums); }
};

/// As ApplyTerms, for probabilities.
struct ApplyOutcomes {
  MeasuredQubits measured;
  Matrix cotangents;
  Matrix states;
  Matrix adjoints;

  static constexpr const char* name = "gradient of probabilities";
  void declare(Uses& uses) const { uses.reads(cotangents, states).writes(adjoints); }
};

/// Sets each of `sums` to the probability of held_amplitudes neighbours in `values`, which are
/// amplitudes or such sums.
struct SumNeighbours {
  Matrix values;
  Matrix sums;

  static constexpr const char* name = "sample";
  void declare(Uses& uses) const { uses.reads(values).writes(sums); }
};

/// Walks down those sums to a basis state, for each shot. A bad row's are -1.
struct DrawShots {
  Matrix states;
  int qubits;
  /// The levels side by side, the longest first, up to one of at most held_amplitudes.
  Matrix levels;
  std::uint64_t seed;
  std::int64_t first_row;
  Matrix shots;

  static constexpr const char* name = "sample";
  void declare(Uses& uses) const { uses.reads(states, levels).writes(shots); }
};

}  // namespace qferry::hal
