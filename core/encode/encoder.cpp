#include "core/encode/encoder.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

SimulatorRoom room_for_states(Workspace& workspace, const CircuitState& circuit, DType dtype) {
  return {workspace, *lowered_of(circuit), {whole_program(circuit).get(), 1}, dtype, false};
}

}  // namespace

Weights::Weights(Operation& op, const BoundCircuit& circuit, std::int64_t rows)
    : features_{circuit.state->features}, values_{row_major_view(nullptr, DType::float32, {1, 0})} {
  if (circuit.state->weights == 0) return;
  const std::int64_t own = circuit.weights->shape().rows;
  if (own != 1 && own != rows) {
    throw InvalidArgument{concat("the samples have ", counted(rows, "row"),
                                 " but the weights have ", own,
                                 "; give one row for all, or one for each")};
  }
  values_ = op.read(*circuit.weights, "weights");
}

hal::Parameters Weights::with(const ViewState& samples, std::int64_t first,
                              std::int64_t rows) const {
  return {matrix_of(slice_columns(samples, 0, features_), first, rows),
          are_shared() ? matrix_of(values_) : matrix_of(values_, first, rows)};
}

Encoder::Encoder(Operation& op, const EncodePlan& plan, std::int64_t rows,
                 std::int64_t rows_at_once, DType dtype)
    : op_{op}, plan_{plan} {
  if (!plan.circuit()) return;
  const CircuitState& circuit = *plan.circuit()->state;
  program_ = whole_program(circuit);
  weights_.emplace(op, *plan.circuit(), rows);
  simulator_.emplace(op, workspace_, lowered_of(circuit),
                     room_for_states(workspace_, circuit, dtype));
  workspace_.allocate(op, rows_at_once, std::nullopt);
}

void Encoder::launch(const ViewState& samples, std::int64_t first, hal::Matrix states,
                     hal::StatusWord status) {
  if (plan_.has_form())
    plan_.launch(op_, {plan_.by_bit(samples, first, states.rows), states, plan_.qubits(), status});
  if (!simulator_) return;
  for (const std::int64_t end = first + states.rows; first < end; first += states.rows) {
    states.rows = std::min(workspace_.rows_at_once(), end - first);
    simulator_->set_rows(weights_->with(samples, first, states.rows), status);
    simulator_->run(*program_, states, !plan_.has_form());
    status.first_row += states.rows;
    states.data = static_cast<std::byte*>(states.data) +
                  states.rows * states.row_stride * static_cast<int>(size_of(states.dtype));
  }
}

std::size_t Encoder::row_bytes(const EncodePlan& plan, DType dtype) {
  Workspace workspace;
  if (plan.circuit()) room_for_states(workspace, *plan.circuit()->state, dtype);
  return workspace.row_bytes();
}

}  // namespace qferry::detail
