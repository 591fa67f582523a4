#include "core/circuit/program.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/circuit/schedule.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

Program::Program(const Lowered& circuit, const Cone& cone)
    : qubits{std::max(1, static_cast<int>(cone.qubits.size()))} {
  if (qubits > hal::max_simulated_qubits) {
    throw InvalidArgument{concat("this needs a state of ", qubits,
                                 " qubits, and a circuit's has at most ", hal::max_simulated_qubits,
                                 "; a wider circuit works only for "
                                 "expectations and probabilities that few of its qubits affect")};
  }
  Schedule plan = schedule(fuse(circuit, cone), qubits);
  passes = plan.passes;
  terms = static_cast<int>(plan.terms.size());
  for (const hal::Pass& pass : passes) max_sums = std::max(max_sums, pass.sums);

  // The features' columns, and then the weights'.
  std::vector<std::vector<hal::ParameterUse>> by_column(circuit.features + circuit.weights);
  for (hal::Factor& factor : plan.factors) {
    if (factor.angle < 0) continue;
    factor.variable = variable_factors++;
    for (const auto& [kind, column, code, scale] : circuit.summands[factor.angle]) {
      by_column[(kind == hal::Opcode::weight ? circuit.features : 0) + column].push_back(
          {scale, code, factor.variable});
    }
  }
  std::vector<hal::ParameterUse> uses;
  std::vector<hal::Range> ranges;
  for (const auto& column : by_column) {
    ranges.push_back({static_cast<int>(uses.size()), static_cast<int>(column.size())});
    uses.insert(uses.end(), column.begin(), column.end());
  }
  parameter_uses = tables_.add(uses);
  uses_of_features = tables_.add(ranges);
  uses_of_weights = {uses_of_features.offset + circuit.features * sizeof(hal::Range)};
  stages_ = tables_.add(plan.stages);
  steps_ = tables_.add(plan.steps);
  terms_ = tables_.add(plan.terms);
  signs_ = tables_.add(plan.signs);
  factors_ = tables_.add(plan.factors);
}

hal::ProgramTables Program::tables_on(Operation& op) const {
  const hal::Region block = tables_.on(op);
  return {block,
          stages_.in(block),
          steps_.in(block),
          terms_.in(block),
          signs_.in(block),
          factors_.in(block)};
}

std::shared_ptr<const Program> whole_program(const CircuitState& circuit) {
  return circuit.compiled("whole", [&] {
    const auto lowered = lowered_of(circuit);
    return Program{*lowered, whole_circuit(*lowered)};
  });
}

}  // namespace qferry::detail
