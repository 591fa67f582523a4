// Runs a circuit on a batch, a run of rows at a time, for some result of its states and for the
// gradient of that. No more states exist at once than the workspace holds.
#pragma once

#include "core/encode/encoder.hpp"
#include "qferry/gradient.hpp"

namespace qferry::detail {

/// The states that one program has made of a run of rows.
struct StateRun {
  Operation& op;
  const Workspace& workspace;
  std::size_t program;
  std::int64_t first_row;
  Operand states;
};

/// What is taken from the states.
class Readout : public hal::Interface {
 public:
  /// One for each light cone. A circuit with a start has one, on all its qubits.
  [[nodiscard]] virtual std::span<const Program> programs() const = 0;
  /// For measure(). `real` is the states' precision.
  virtual void reserve(Workspace& /*workspace*/, DType /*real*/) {}
  /// `values` are the run's rows of the results.
  virtual void measure(const StateRun& /*run*/, const ViewState& /*values*/) {}
  /// Sets the loss's gradient in the states from that in the run's results.
  virtual void start_adjoints(const StateRun& /*run*/, const ViewState& /*cotangents*/,
                              const Operand& /*adjoints*/) {}
};

struct ReadoutCall {
  Operand samples;
  /// Of the states.
  DType dtype;
  std::optional<std::size_t> memory_budget = std::nullopt;
  std::optional<Operand> values = std::nullopt;
  /// Set for a gradient.
  std::optional<Operand> cotangents = std::nullopt;
  std::optional<Operand> sample_gradients = std::nullopt;
  std::optional<Operand> weight_gradients = std::nullopt;

  /// Checks the caller's memory for the gradients. Throws InvalidArgument.
  void write_gradients(Operation& op, const Encoding& encoding, const Gradients& gradients);
};

/// For a plan that has a circuit.
void queue_readout(Operation& op, const EncodePlan& plan, Readout& readout,
                   const ReadoutCall& call);

}  // namespace qferry::detail
