#pragma once

#include "core/circuit/light_cone.hpp"
#include "core/hal/circuit.hpp"

namespace qferry::detail {

/// A cone of a circuit, compiled for the kernels.
class Program {
 public:
  /// Throws InvalidArgument if it has too many qubits.
  Program(const Lowered& circuit, const Cone& cone);

  [[nodiscard]] hal::ProgramTables tables_on(Operation& op) const;

  /// At least one.
  int qubits;
  std::vector<hal::Pass> passes;
  int terms;
  int variable_factors = 0;
  /// Of any pass.
  int max_sums = 0;
  DeviceTables::Table<hal::ParameterUse> parameter_uses;
  DeviceTables::Table<hal::Range> uses_of_features;
  DeviceTables::Table<hal::Range> uses_of_weights;

 private:
  DeviceTables tables_;
  DeviceTables::Table<hal::Stage> stages_;
  DeviceTables::Table<hal::Step> steps_;
  DeviceTables::Table<hal::Term> terms_;
  DeviceTables::Table<hal::SignFlip> signs_;
  DeviceTables::Table<hal::Factor> factors_;
};

/// With every gate and the global phase.
[[nodiscard]] std::shared_ptr<const Program> whole_program(const CircuitState& circuit);

}  // namespace qferry::detail
