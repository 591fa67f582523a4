// The kernels that run users' circuits on some rows, and take gradients back through them. In most
// tables of values by row, the rows of one entry lie together. Sums are added in a fixed order.
#pragma once

#include <algorithm>

#include "core/hal/kernel.hpp"
#include "core/hal/program.hpp"

namespace qferry::hal {

struct Parameters {
  /// Only the features.
  Matrix samples;
  /// With a row stride of 0 if the rows share them.
  Matrix weights;
};

/// exp(i angle / 2) in complex128: for each row of the first `per_row` angles, then once for each
/// of the rest.
struct HalfAngles {
  Matrix values;
  std::int64_t rows;
  int count;
  int per_row;
};

struct EvaluateAngles {
  Region tables;
  const Code* code;
  const Range* expressions;
  Parameters parameters;
  HalfAngles angles;

  static constexpr const char* name = "angles";
  void declare(Uses& uses) const {
    uses.reads(tables, parameters.samples, parameters.weights).writes(angles.values);
  }
};

/// Sets a float64 for each row: 1, or NaN if it is bad.
struct CheckRows {
  Parameters parameters;
  HalfAngles angles;
  Matrix health;
  Fault angle_fault;
  StatusWord status;

  static constexpr const char* name = "check of rows";
  void declare(Uses& uses) const {
    uses.reads(parameters.samples, parameters.weights, angles.values);
    uses.writes(health).reports(status);
  }
};

struct ProgramTables {
  Region memory;
  const Stage* stages;
  const Step* steps;
  const Term* terms;
  const SignFlip* signs;
  const Factor* factors;
};

/// From so many bits of threads on, a row's coefficients lie together.
inline constexpr int min_bits_by_row = 4;

/// A Quaternion for each term and row. The steps count Quaternions.
struct Coefficients {
  /// One row of them all. Passes work in its precision, which may be above that of the states.
  Matrix values;
  std::int64_t term_step;
  std::int64_t row_step;
};

struct FuseGates {
  ProgramTables program;
  HalfAngles angles;
  Coefficients coefficients;

  static constexpr const char* name = "gate matrices";
  void declare(Uses& uses) const {
    uses.reads(program.memory, angles.values).writes(coefficients.values);
  }
};

/// How a state's amplitudes are shared out. One of under four qubits gets idle ones.
struct Tiling {
  explicit Tiling(int state_qubits)
      : qubits{std::max(state_qubits, register_qubits)},
        thread_bits{std::min(qubits, circuit_tile_qubits) - register_qubits},
        tile_bits{qubits - register_qubits - thread_bits},
        parts{std::max<std::int64_t>(
            1, (std::int64_t{1} << (qubits - register_qubits)) / threads_a_part)} {}

  int qubits;
  int thread_bits;
  int tile_bits;
  std::int64_t parts;
};

/// Keeps the distance between a row's entries in a table within 32 bits.
inline constexpr std::int64_t max_rows_a_pass = 1 << 24;

struct PassArgs {
  ProgramTables program;
  Pass pass;
  Tiling tiling;
  Coefficients coefficients;
  Matrix states;
  /// Whether the program began with |0>, so that the threads which it has not reached may rest.
  bool is_from_zero;

  static constexpr const char* name = "circuit";
};

struct RunPass : PassArgs {
  /// Multiplies the states. Empty after the first pass.
  Matrix health;

  [[nodiscard]] constexpr bool makes_zero_state() const {
    return is_from_zero && health.data != nullptr;
  }

  void declare(Uses& uses) const {
    uses.reads(program.memory, coefficients.values, health).writes(states);
  }
};

/// Takes the states and their adjoints back, and sets Im <adjoint|P|state> after each term.
struct UndoPass : PassArgs {
  Matrix adjoints;
  /// [sums x rows, parts] in the coefficients' precision.
  Matrix sums;
  /// Whether anything will read the states and adjoints from before the pass.
  bool stores;

  void declare(Uses& uses) const {
    uses.reads(program.memory, coefficients.values).writes(states, adjoints, sums);
  }
};

/// The chain rule from the sums of a pass's terms to the angles of their factors.
struct FactorGradients {
  ProgramTables program;
  Range terms;
  HalfAngles angles;
  Matrix sums;
  /// [variable factors, rows] of float64.
  Matrix gradients;
  bool accumulates;

  static constexpr const char* name = "gradient of gates";
  void declare(Uses& uses) const {
    uses.reads(program.memory, angles.values, sums).writes(gradients);
  }
};

/// The chain rule from those to the features, or to the weights.
struct ParameterGradients {
  Region angle_tables;
  Region program_tables;
  const Code* code;
  const ParameterUse* parameter_uses;
  /// For each column.
  const Range* uses_of;
  Opcode kind;
  Parameters parameters;
  Matrix factor_gradients;
  Matrix health;
  /// [rows, columns].
  Matrix gradients;
  bool accumulates;
  StatusWord status;

  static constexpr const char* name = "gradient of angles";
  void declare(Uses& uses) const {
    uses.reads(angle_tables, program_tables, parameters.samples, parameters.weights);
    uses.reads(factor_gradients, health).writes(gradients).reports(status);
  }
};

/// Adds each column c to column c mod `kept`, in place.
struct FoldColumns {
  Matrix parts;
  std::int64_t kept;

  static constexpr const char* name = "sum of parts";
  void declare(Uses& uses) const { uses.writes(parts); }
};

/// Where a row of totals goes.
struct TotalRow {
  std::int32_t row;
  bool accumulates;
};

/// Adds up each row of `parts` into one of `totals`, which it goes through row by row.
struct AddParts {
  Matrix parts;
  Matrix totals;
  bool accumulates = false;
  /// If set, in place of the order and of `accumulates`.
  const TotalRow* rows = nullptr;
  Region tables = {};

  static constexpr const char* name = "sum of parts";
  void declare(Uses& uses) const { uses.reads(parts, tables).writes(totals); }
};

}  // namespace qferry::hal
