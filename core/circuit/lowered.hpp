// A circuit as primitives, with one table of all the angles that its symbols turn.
#pragma once

#include "core/circuit/device_tables.hpp"
#include "core/circuit/primitives.hpp"
#include "core/circuit/state.hpp"

namespace qferry::detail {

/// One term of an angle, with one of the parameters in it. A parameter's derivative needs only
/// the terms that hold it, which keeps that of a long sum cheap.
struct Summand {
  hal::Opcode kind;
  int column;
  hal::Range code;
  double scale;
};

struct Lowered {
  explicit Lowered(const CircuitParts& circuit);

  int qubits;
  int features;
  int weights;
  bool is_named_map;
  int repeats;
  /// The global phases come last.
  std::vector<Primitive> primitives;
  /// For each primitive; negative for a number. Equal angles are one, and those with features
  /// come first.
  std::vector<int> angle_of;
  int angles_with_features = 0;
  /// For each angle.
  std::vector<std::vector<Summand>> summands;

  DeviceTables tables;
  DeviceTables::Table<hal::Code> code;
  DeviceTables::Table<hal::Range> expressions;
};

[[nodiscard]] std::shared_ptr<const Lowered> lowered_of(const CircuitState& circuit);

}  // namespace qferry::detail
