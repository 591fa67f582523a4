// The table of gates.
#pragma once

#include <span>

#include "core/circuit/primitives.hpp"

namespace qferry::detail {

struct GateKind {
  static constexpr int any = -1;

  std::string_view name;
  int angles;
  int qubits;
  /// Is given the qubits after the gate's own controls.
  void (*lower)(const Lowering&, const Instruction&, std::span<const int> qubits);
  /// How many of the first qubits are controls.
  int controls = 0;
};

[[nodiscard]] std::span<const GateKind> gate_table();
/// Null for an unknown name.
[[nodiscard]] const GateKind* find_gate(std::string_view name);

/// For an instruction that a circuit has accepted.
[[nodiscard]] std::vector<Primitive> primitives_of(const Instruction& gate);

}  // namespace qferry::detail
