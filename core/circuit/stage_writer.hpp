// Turns the gates that the scheduler has chosen for a stage into steps.
#pragma once

#include <array>

#include "core/circuit/schedule.hpp"

namespace qferry::detail {

/// Where in the tile's memory each basis state lies: at the origin, XOR the direction of each of
/// its qubits that is 1. X and CX only change this, and move nothing.
struct Frame {
  std::array<std::uint16_t, hal::max_simulated_qubits> directions{};
  std::uint16_t origin = 0;
};

/// A gate, on the qubits as they were at the start of its stage.
struct Placed {
  const Fused* gate;
  Mask reads;
  /// Whether X gates have reversed a parity.
  bool is_negated;
};

/// The qubits of the register's bits, then of the thread's, and then of the tile's.
using QubitOrder = std::vector<int>;

/// Spreads the strides that are powers of two over the 16 banks of shared memory.
[[nodiscard]] constexpr std::uint16_t swizzled(int bit) {
  return static_cast<std::uint16_t>(1 << bit | 1 << bit % 4);
}

/// Adds a stage to the last pass.
void write_stage(Schedule& out, const Frame& frame, const QubitOrder& order,
                 const std::vector<Placed>& gates, Mask unreached);

}  // namespace qferry::detail
