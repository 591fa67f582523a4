#pragma once

#include <string_view>

#include "core/circuit/lowered.hpp"

namespace qferry::detail {

/// The part of a circuit that a measurement depends on. Both lists ascend.
struct Cone {
  std::vector<int> primitives;
  std::vector<int> qubits;

  /// Its own number for a qubit of the circuit's that it has.
  [[nodiscard]] int position_of(int qubit) const;
};

[[nodiscard]] Cone whole_circuit(const Lowered& circuit);

/// For any measurement made of these Pauli letters on these qubits, which may repeat.
[[nodiscard]] Cone light_cone(const Lowered& circuit, std::string_view letters,
                              std::span<const int> qubits);

/// A cone for the measurements of both.
[[nodiscard]] Cone merged(const Cone& a, const Cone& b);

}  // namespace qferry::detail
