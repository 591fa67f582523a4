#include "core/encode/pauli_circuit.hpp"

#include <bit>
#include <sstream>

#include "core/circuit/expression.hpp"
#include "core/encode/rotations.hpp"

namespace qferry::detail {
namespace {

/// A longer map runs one repeat's program many times, and so takes no more memory.
constexpr int max_unrolled_reps = 2;
constexpr std::size_t max_unrolled_gates = 4096;

std::string key_of(const PauliLayers& layers, BitOrder order) {
  std::ostringstream key;
  key << std::hexfloat << "pauli " << layers.reps << ' ' << layers.angles.scale << ' '
      << layers.angles.is_centred << static_cast<int>(order);
  for (const std::string& word : layers.words) key << ' ' << word;
  if (const auto* pattern = std::get_if<Entanglement>(&layers.entanglement)) {
    key << " pattern " << static_cast<int>(*pattern);
    return key.str();
  }
  for (const std::vector<int>& tuple : std::get<QubitTuples>(layers.entanglement)) {
    key << ',';
    for (const int qubit : tuple) key << ' ' << qubit;
  }
  return key.str();
}

std::vector<Instruction> gates_of_repeat(const PauliLayers& layers, BitOrder order, int qubits,
                                         int rep) {
  std::vector<Instruction> gates;
  gates.reserve(qubits);
  for (int qubit = 0; qubit < qubits; ++qubit) gates.push_back({"h", {}, {qubit}});
  for (const auto& [sources, flips, signs] : rotations_of(layers, order, qubits, rep)) {
    Instruction rotation{"pauli_rotation"};
    std::optional<Expression> product;
    for (int qubit = 0; qubit < qubits; ++qubit) {
      if ((sources >> qubit & 1) == 0) continue;
      const Expression value =
          symbol(hal::Opcode::feature, order == BitOrder::big ? qubits - 1 - qubit : qubit);
      const Expression factor = std::has_single_bit(sources) ? value : layers.angles.origin - value;
      product = product ? *product * factor : factor;
      const char letter = "IXZY"[(flips >> qubit & 1) + 2 * (signs >> qubit & 1)];
      if (letter == 'I') continue;
      rotation.word += letter;
      rotation.qubits.push_back(qubit);
    }
    const Expression angle = layers.angles.scale * product.value();
    rotation.angles = {angle};
    gates.push_back(std::move(rotation));
    if (!layers.angles.is_centred) gates.push_back({"global_phase", {angle / 2}});
  }
  return gates;
}

CircuitParts parts_of(const PauliLayers& layers, BitOrder order, const CircuitParts& after) {
  CircuitParts parts{after.qubits, std::nullopt, after.qubits, after.weights};
  const bool has_equal_repeats = layers.entanglement != Entangling{Entanglement::sca};
  parts.is_named_map = after.gates.empty();
  const auto add = [&](const std::vector<Instruction>& gates) {
    for (const Instruction& gate : gates) parts.size = parts.size.with(gate);
    parts.gates.insert(parts.gates.end(), gates.begin(), gates.end());
  };
  for (int rep = 0; rep < layers.reps; ++rep) {
    std::vector<Instruction> gates = gates_of_repeat(layers, order, after.qubits, rep);
    const bool is_long = layers.reps > max_unrolled_reps || gates.size() > max_unrolled_gates;
    if (has_equal_repeats && after.gates.empty() && is_long) {
      parts.gates = std::move(gates);
      parts.repeats = layers.reps;
      return parts;
    }
    add(gates);
  }
  add(after.gates);
  return parts;
}

}  // namespace

std::shared_ptr<const CircuitState> pauli_circuit(const PauliLayers& layers, BitOrder order,
                                                  const CircuitState& after) {
  return *after.compiled(key_of(layers, order), [&] {
    return std::make_shared<const CircuitState>(parts_of(layers, order, after));
  });
}

const std::shared_ptr<CircuitState>& circuit_without_gates(int qubits) {
  static const auto* const circuits = [] {
    auto* all = new std::vector<Circuit>;
    for (int count = 1; count <= hal::max_qubits; ++count) all->emplace_back(count);
    return all;
  }();
  return Internals::state(circuits->at(qubits - 1));
}

}  // namespace qferry::detail
