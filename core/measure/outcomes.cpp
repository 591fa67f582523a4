#include <algorithm>

#include "core/circuit/pauli_word.hpp"
#include "core/hal/measure.hpp"
#include "core/measure/readouts.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

struct OutcomePlan {
  OutcomePlan(const Lowered& circuit, const Cone& cone, const std::vector<int>& qubits)
      : program{circuit, cone},
        measured{static_cast<int>(qubits.size()), {}, (std::uint64_t{1} << program.qubits) - 1} {
    for (int k = 0; k < measured.count; ++k) {
      measured.qubits[k] = static_cast<std::uint8_t>(cone.position_of(qubits[k]));
      measured.others ^= std::uint64_t{1} << measured.qubits[k];
    }
  }

  Program program;
  hal::MeasuredQubits measured;
};

class OutcomeReadout final : public Readout {
 public:
  explicit OutcomeReadout(std::shared_ptr<const OutcomePlan> plan)
      : plan_{std::move(plan)},
        parts_of_outcome_{std::int64_t{1}
                          << std::max(0, plan_->program.qubits - plan_->measured.count -
                                             hal::register_qubits)} {}

  [[nodiscard]] std::span<const Program> programs() const override { return {&plan_->program, 1}; }

  void reserve(Workspace& workspace, DType real) override {
    parts_ = workspace.reserve(parts_of_outcome_ << plan_->measured.count, real);
  }

  void measure(const StateRun& run, const ViewState& values) override {
    const Operand parts =
        run.workspace.view(parts_, {values.shape.rows * values.shape.cols, parts_of_outcome_});
    run.op.launch(hal::MeasureOutcomes{plan_->measured, run.states, parts});
    run.op.launch(hal::AddParts{folded(run.op, parts), matrix_of(values)});
  }

  void start_adjoints(const StateRun& run, const ViewState& cotangents,
                      const Operand& adjoints) override {
    run.op.launch(hal::ApplyOutcomes{plan_->measured, matrix_of(cotangents), run.states, adjoints});
  }

 private:
  std::shared_ptr<const OutcomePlan> plan_;
  std::int64_t parts_of_outcome_;
  Workspace::Part parts_;
};

class ShotReadout final : public Readout {
 public:
  ShotReadout(std::shared_ptr<const Program> program, std::uint64_t seed)
      : program_{std::move(program)}, seed_{seed} {
    for (int bits = program_->qubits; (bits -= hal::register_qubits) > 0;)
      length_ += std::int64_t{1} << bits;
  }

  [[nodiscard]] std::span<const Program> programs() const override { return {program_.get(), 1}; }

  void reserve(Workspace& workspace, DType /*real*/) override {
    levels_ = workspace.reserve(length_, DType::float64);
  }

  void measure(const StateRun& run, const ViewState& values) override {
    const Operand levels = run.workspace.view(levels_, {values.shape.rows, length_});
    ViewState below = run.states;
    for (std::int64_t done = 0; done < length_; done += below.shape.cols) {
      const ViewState level = slice_columns(levels, done, below.shape.cols / hal::held_amplitudes);
      run.op.launch(hal::SumNeighbours{matrix_of(below), matrix_of(level)});
      below = level;
    }
    if (is_empty(values.shape)) return;
    run.op.launch(hal::DrawShots{run.states, program_->qubits, levels, seed_, run.first_row,
                                 matrix_of(values)});
  }

 private:
  std::shared_ptr<const Program> program_;
  std::uint64_t seed_;
  /// Of all the levels of sums.
  std::int64_t length_ = 0;
  Workspace::Part levels_;
};

}  // namespace

std::unique_ptr<Readout> read_outcomes(const CircuitState& circuit, bool has_start,
                                       const std::vector<int>& qubits) {
  if (qubits.empty()) throw InvalidArgument{"probabilities need at least one qubit"};
  check_qubits(qubits, circuit.qubits, "the measurement");
  std::string key = has_start ? "outcomes after a start" : "outcomes";
  for (const int qubit : qubits) key.append(" ").append(std::to_string(qubit));
  return std::make_unique<OutcomeReadout>(circuit.compiled(key, [&] {
    const auto lowered = lowered_of(circuit);
    Cone cone = light_cone(*lowered, std::string(qubits.size(), 'Z'), qubits);
    if (has_start) cone.qubits = whole_circuit(*lowered).qubits;
    return OutcomePlan{*lowered, cone, qubits};
  }));
}

std::unique_ptr<Readout> read_shots(const CircuitState& circuit, std::uint64_t seed) {
  return std::make_unique<ShotReadout>(whole_program(circuit), seed);
}

}  // namespace qferry::detail
