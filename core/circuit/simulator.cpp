#include "core/circuit/simulator.hpp"

#include <algorithm>

#include "core/base/dtype.hpp"

namespace qferry::detail {

SimulatorRoom::SimulatorRoom(Workspace& workspace, const Lowered& circuit,
                             std::span<const Program> programs, DType dtype, bool is_backward) {
  std::int64_t terms = 0;
  std::int64_t parts = 0;
  std::int64_t factors = 0;
  for (const Program& program : programs) {
    terms = std::max<std::int64_t>(terms, program.terms);
    parts = std::max(parts, program.max_sums * hal::Tiling{program.qubits}.parts);
    factors = std::max<std::int64_t>(factors, program.variable_factors);
  }
  // Equal angles round alike, so their errors add up. This many keep within the named maps' bound.
  constexpr std::int64_t max_terms_in_single = 256;
  const bool is_long = circuit.is_named_map && terms * circuit.repeats > max_terms_in_single;
  const DType real = is_long ? DType::float64 : scalar_type(dtype);
  angles = workspace.reserve(std::ssize(circuit.summands), DType::complex128);
  health = workspace.reserve(1, DType::float64);
  coefficients = workspace.reserve(4 * terms, real);
  if (!is_backward) return;
  sums = workspace.reserve(parts, real);
  factor_gradients = workspace.reserve(factors, DType::float64);
}

Simulator::Simulator(Operation& op, const Workspace& workspace,
                     std::shared_ptr<const Lowered> circuit, const SimulatorRoom& room)
    : op_{op},
      workspace_{workspace},
      circuit_{std::move(circuit)},
      angle_tables_{circuit_->tables.on(op)},
      room_{room} {}

hal::Matrix Simulator::health() const { return workspace_.view(room_.health, {1, angles_.rows}); }

hal::Coefficients Simulator::coefficients(const Program& program) const {
  const hal::Matrix values =
      workspace_.view(room_.coefficients, {1, 4 * angles_.rows * program.terms});
  // A GPU's wave reads one term of many small states, or one term after another of a large one.
  if (hal::Tiling{program.qubits}.thread_bits < hal::min_bits_by_row)
    return {values, angles_.rows, 1};
  return {values, 1, program.terms};
}

hal::Matrix Simulator::factor_gradients(const Program& program) const {
  return workspace_.view(room_.factor_gradients, {program.variable_factors, angles_.rows});
}

hal::PassArgs Simulator::args_of(const Program& program, const hal::ProgramTables& tables,
                                 std::size_t index, const hal::Matrix& states) const {
  const std::size_t count = program.passes.size();
  return {tables, program.passes[index % count], hal::Tiling{program.qubits}, coefficients(program),
          states, is_from_zero_ && index < count};
}

void Simulator::set_rows(const hal::Parameters& parameters, hal::StatusWord status) {
  parameters_ = parameters;
  status_ = status;
  const std::int64_t rows = parameters.samples.rows;
  const auto count = static_cast<int>(circuit_->summands.size());
  const int per_row = parameters.weights.row_stride == 0 ? circuit_->angles_with_features : count;
  angles_ = {workspace_.view(room_.angles, {1, per_row * rows + count - per_row}), rows, count,
             per_row};
  if (count > 0) {
    op_.launch(hal::EvaluateAngles{angle_tables_, circuit_->code.in(angle_tables_),
                                   circuit_->expressions.in(angle_tables_), parameters, angles_});
  }
  const hal::Fault fault = circuit_->is_named_map ? hal::Fault::overflow : hal::Fault::bad_angle;
  op_.launch(hal::CheckRows{parameters, angles_, health(), fault, status});
}

void Simulator::run(const Program& program, const hal::Matrix& states, bool starts_from_zero) {
  const hal::ProgramTables tables = program.tables_on(op_);
  is_from_zero_ = starts_from_zero;
  if (program.terms > 0) op_.launch(hal::FuseGates{tables, angles_, coefficients(program)});
  for (std::size_t i = 0; i < program.passes.size() * circuit_->repeats; ++i) {
    op_.launch(
        hal::RunPass{args_of(program, tables, i, states), i == 0 ? health() : hal::Matrix{}});
  }
}

void Simulator::undo(const Program& program, const hal::Matrix& states, const hal::Matrix& adjoints,
                     bool keeps_adjoints) {
  const hal::ProgramTables tables = program.tables_on(op_);
  const std::int64_t parts = hal::Tiling{program.qubits}.parts;
  const std::size_t count = program.passes.size();
  for (std::size_t left = count * circuit_->repeats; left-- > 0;) {
    const hal::Pass& pass = program.passes[left % count];
    const hal::Matrix sums = workspace_.view(room_.sums, {pass.sums * angles_.rows, parts});
    op_.launch(hal::UndoPass{args_of(program, tables, left, states), adjoints, sums,
                             keeps_adjoints || left > 0});
    if (pass.sums == 0) continue;
    const bool accumulates = left < count * (circuit_->repeats - 1);
    op_.launch(hal::FactorGradients{tables, pass.terms, angles_, folded(op_, sums),
                                    factor_gradients(program), accumulates});
  }
}

void Simulator::write_gradients(const Program& program, hal::Opcode kind,
                                const hal::Matrix& gradients, bool accumulates) {
  if (gradients.cols == 0) return;
  const hal::Region tables = program.tables_on(op_).memory;
  const auto uses_of =
      kind == hal::Opcode::feature ? program.uses_of_features : program.uses_of_weights;
  op_.launch(hal::ParameterGradients{angle_tables_, tables, circuit_->code.in(angle_tables_),
                                     program.parameter_uses.in(tables), uses_of.in(tables), kind,
                                     parameters_, factor_gradients(program), health(), gradients,
                                     accumulates, status_});
}

}  // namespace qferry::detail
