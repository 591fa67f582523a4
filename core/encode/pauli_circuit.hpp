#pragma once

#include "core/encode/recipe.hpp"

namespace qferry::detail {

/// The map's gates, and then those of `after`, which keeps the result. Throws InvalidArgument.
[[nodiscard]] std::shared_ptr<const CircuitState> pauli_circuit(const PauliLayers& layers,
                                                                BitOrder order,
                                                                const CircuitState& after);

/// Lasts for good, and so keeps what the named encodings have compiled.
[[nodiscard]] const std::shared_ptr<CircuitState>& circuit_without_gates(int qubits);

}  // namespace qferry::detail
