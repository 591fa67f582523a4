#pragma once

#include "core/circuit/program.hpp"
#include "core/circuit/workspace.hpp"

namespace qferry::detail {

/// The parts of a workspace that any one of `programs` needs. `dtype` is that of the states.
struct SimulatorRoom {
  SimulatorRoom(Workspace& workspace, const Lowered& circuit, std::span<const Program> programs,
                DType dtype, bool is_backward);

  Workspace::Part angles;
  Workspace::Part health;
  Workspace::Part coefficients;
  Workspace::Part sums;
  Workspace::Part factor_gradients;
};

/// Launches a circuit's programs on one run of rows at a time.
class Simulator {
 public:
  Simulator(Operation& op, const Workspace& workspace, std::shared_ptr<const Lowered> circuit,
            const SimulatorRoom& room);

  /// Works out the angles of these rows, and reports the bad ones.
  void set_rows(const hal::Parameters& parameters, hal::StatusWord status);

  void run(const Program& program, const hal::Matrix& states, bool starts_from_zero);

  /// Takes what run() has just made back, with its adjoints. Those are left as the adjoints of
  /// the start only if it `keeps_adjoints`.
  void undo(const Program& program, const hal::Matrix& states, const hal::Matrix& adjoints,
            bool keeps_adjoints);
  /// After undo(): each row's gradient in the features or the weights, as `kind` says.
  void write_gradients(const Program& program, hal::Opcode kind, const hal::Matrix& gradients,
                       bool accumulates);

 private:
  /// `index` counts the passes through all repeats.
  [[nodiscard]] hal::PassArgs args_of(const Program& program, const hal::ProgramTables& tables,
                                      std::size_t index, const hal::Matrix& states) const;
  [[nodiscard]] hal::Matrix health() const;
  [[nodiscard]] hal::Coefficients coefficients(const Program& program) const;
  [[nodiscard]] hal::Matrix factor_gradients(const Program& program) const;

  Operation& op_;
  const Workspace& workspace_;
  std::shared_ptr<const Lowered> circuit_;
  hal::Region angle_tables_;
  SimulatorRoom room_;

  hal::Parameters parameters_{};
  hal::HalfAngles angles_{};
  hal::StatusWord status_{};
  bool is_from_zero_ = false;
};

}  // namespace qferry::detail
