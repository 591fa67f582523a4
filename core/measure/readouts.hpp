// The three measurements. Each throws InvalidArgument for a wrong qubit or too large a state.
#pragma once

#include "core/encode/readout.hpp"
#include "qferry/measure.hpp"

namespace qferry::detail {

/// With `has_start`, the state is on all the circuit's qubits.
[[nodiscard]] std::unique_ptr<Readout> read_observables(const CircuitState& circuit, bool has_start,
                                                        const std::vector<Observable>& observables);
[[nodiscard]] std::unique_ptr<Readout> read_outcomes(const CircuitState& circuit, bool has_start,
                                                     const std::vector<int>& qubits);
[[nodiscard]] std::unique_ptr<Readout> read_shots(const CircuitState& circuit, std::uint64_t seed);

}  // namespace qferry::detail
