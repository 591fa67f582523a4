// A compiled circuit, as the plain data that kernels read. docs/internals.md explains the scheme.
#pragma once

#include <cstdint>

namespace qferry::hal {

/// A thread holds the amplitudes of four qubits, and a block of threads a tile of twelve.
inline constexpr int register_qubits = 4;
inline constexpr int thread_qubits = 8;
inline constexpr int circuit_tile_qubits = register_qubits + thread_qubits;
inline constexpr int held_amplitudes = 1 << register_qubits;

/// A thread's place is its index in the tile, then the tile's index, and then this bit, which is
/// always set: a mask that has it sees the opposite parity.
inline constexpr std::uint32_t negating_bit = std::uint32_t{1} << 31;
inline constexpr int max_simulated_qubits = register_qubits + 31;

/// So many threads add up their shares of a sum, and write one part of it.
inline constexpr int threads_a_part = 32;

struct Range {
  std::int32_t first = 0;
  std::int32_t count = 0;
};

// Angles

/// Those from `add` on take two operands.
enum class Opcode : std::uint8_t {
  number,
  feature,
  weight,
  negate,
  sin,
  cos,
  tan,
  arcsin,
  arccos,
  arctan,
  exp,
  log,
  abs,
  add,
  subtract,
  multiply,
  divide,
  power
};

/// One step of an expression in postfix order.
struct Code {
  double number;
  /// Of the feature or weight.
  std::int32_t column;
  Opcode op;
  /// Whether the right operand came first, as the larger one does.
  bool is_swapped;
};

/// In that order, an expression of under 2^19 steps needs no more.
inline constexpr int max_stack_depth = 20;

/// A summand of an angle that holds some parameter.
struct ParameterUse {
  double scale;
  Range code;
  /// Which of the program's variable factors the angle turns.
  std::int32_t variable;
};

// Gates

enum class Axis : std::uint8_t { x, y, z };

/// The matrix w - i (x X + y Y + z Z).
template <class Real>
struct alignas(alignof(Real) < 16 ? 16 : alignof(Real)) Quaternion {
  Real w;
  Real x;
  Real y;
  Real z;
};

/// On a GPU, in single precision, a phase's own Quaternion, w - i z, keeps in the bits of x its
/// angle, with this for pi. Sums of such whole numbers are exact, and wrap round as angles do.
inline constexpr double half_turn = 0x1p31;

/// One of the rotations that a gate was fused from.
struct Factor {
  Quaternion<double> fixed;
  /// Negative if it is fixed.
  std::int32_t angle;
  std::int32_t variable;
  Axis axis;
};

/// A product of factors, which is worked out once a row.
struct Term {
  /// Of a thread's place: the controls, or the qubits whose parity counts.
  std::uint32_t mask;
  /// The first of its sums in the backward pass; negative if no factor is variable.
  std::int32_t sum;
  /// The earliest comes first.
  Range factors;
  /// A gate has the sums of X, Y and Z, and a phase that of Z alone.
  bool is_gate;
};

/// Where a thread's place has all of `mask`, the registers in `pattern` change their sign.
struct SignFlip {
  std::uint32_t mask;
  std::uint32_t pattern;
};

enum class StepKind : std::uint32_t {
  /// On different qubits, in their order. The pattern has those whose gate has sums.
  gates,
  /// On the registers in the pattern, where the place has all of the term's mask.
  controlled_gate,
  /// Rotations about words of Z. The pattern has the registers of odd parity.
  parities,
  /// Factors of w - i z, controlled like a gate.
  phases,
  signs
};

/// Of four words, which a kernel loads at once.
struct alignas(16) Step {
  StepKind kind : 8;
  /// A bit for each register qubit that has a gate. Of parities, how many such steps follow.
  std::uint32_t targets : 8;
  /// A bit for each register.
  std::uint32_t pattern : 16;
  /// Of the sign flips, for that kind.
  Range terms;
  /// Where the sums of its terms begin.
  std::int32_t sum;
};

/// Steps on one choice of register qubits. An amplitude's address in the tile is the XOR of the
/// entries for its thread's two digits, and for each set bit of its register and its tile.
struct alignas(16) Stage {
  std::uint16_t low_digit[16];
  std::uint16_t high_digit[16];
  std::uint16_t registers[register_qubits];
  Range steps;
  Range sums;
  /// The bits of a place whose qubits no gate has changed by the stage's end. After a start from
  /// |0>, a thread that has one of them holds only zeros.
  std::uint32_t unreached;
  std::uint16_t outside[max_simulated_qubits - circuit_tile_qubits];
};

/// One trip of the states through the chip.
struct Pass {
  Range stages;
  Range terms;
  int sums;
  /// For each bit of the register, the thread and the tile in turn, its qubit in the first stage
  /// and in the last.
  std::uint8_t qubits[max_simulated_qubits];
};

}  // namespace qferry::hal
