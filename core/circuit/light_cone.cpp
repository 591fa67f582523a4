// The observable is taken back through the gates. On each qubit it is known only by which Pauli
// letters it may hold, and a gate that commutes with all of those is left out.
#include "core/circuit/light_cone.hpp"

#include <algorithm>
#include <numeric>

namespace qferry::detail {
namespace {

/// A bit for each of X, Y and Z. Two operators commute if both have the same single one.
using Letters = unsigned;

Letters letter_of(hal::Axis axis) { return 1U << static_cast<int>(axis); }

std::vector<int> counting_to(std::size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

int Cone::position_of(int qubit) const {
  return static_cast<int>(std::ranges::lower_bound(qubits, qubit) - qubits.begin());
}

Cone whole_circuit(const Lowered& circuit) {
  return {counting_to(circuit.primitives.size()), counting_to(circuit.qubits)};
}

Cone light_cone(const Lowered& circuit, std::string_view letters, std::span<const int> qubits) {
  if (circuit.repeats > 1) return whole_circuit(circuit);
  std::vector<Letters> held(circuit.qubits);
  for (std::size_t k = 0; k < qubits.size(); ++k)
    held[qubits[k]] |= letter_of(static_cast<hal::Axis>(letters[k] - 'X'));

  Cone cone;
  const Letters z = letter_of(hal::Axis::z);
  for (auto i = static_cast<int>(circuit.primitives.size()) - 1; i >= 0; --i) {
    const Primitive& gate = circuit.primitives[i];
    const Letters on_target =
        letter_of(gate.kind == Primitive::Kind::flip ? hal::Axis::x : gate.axis);
    const bool matters =
        (gate.target >= 0 && (held[gate.target] & ~on_target) != 0) ||
        std::ranges::any_of(gate.qubits, [&](int qubit) { return (held[qubit] & ~z) != 0; });
    if (!matters) continue;
    cone.primitives.push_back(i);
    if (gate.target >= 0) held[gate.target] |= on_target;
    for (const int qubit : gate.qubits) held[qubit] |= z;
  }
  std::ranges::reverse(cone.primitives);
  for (int qubit = 0; qubit < circuit.qubits; ++qubit) {
    if (held[qubit] != 0) cone.qubits.push_back(qubit);
  }
  return cone;
}

Cone merged(const Cone& a, const Cone& b) {
  Cone both;
  std::ranges::set_union(a.primitives, b.primitives, std::back_inserter(both.primitives));
  std::ranges::set_union(a.qubits, b.qubits, std::back_inserter(both.qubits));
  return both;
}

}  // namespace qferry::detail
