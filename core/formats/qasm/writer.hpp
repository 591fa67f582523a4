#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "qferry/circuit.hpp"

namespace qferry::detail {

/// The gate, without angles or qubits, if to_qasm() defines it under that name with that very
/// text, from its name to its closing brace.
[[nodiscard]] std::optional<Instruction> gate_defined_by(std::string_view name,
                                                         std::string_view definition);

}  // namespace qferry::detail
