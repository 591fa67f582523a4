// A step pairs each index with itself XOR the step's flips. Steps whose flips span few enough
// dimensions, over the field of two elements, therefore stay within tiles and share a pass.
#include <algorithm>
#include <bit>
#include <span>

#include "core/encode/rotations.hpp"

namespace qferry::detail {
namespace {

using hal::QubitMask;

/// Kept in reduced echelon form: a direction's top bit is in no other direction.
class TileSpan {
 public:
  explicit TileSpan(int qubits)
      : max_size_{static_cast<std::size_t>(std::min(qubits, hal::pauli_tile_qubits))} {
    // Runs of four neighbours fill the memory's sectors.
    for (int qubit = 0; qubit < std::min(qubits, 2); ++qubit)
      directions_.push_back(QubitMask{1} << qubit);
  }

  /// False if that would take one dimension too many.
  bool include(QubitMask flips) {
    for (const QubitMask direction : directions_) flips = std::min(flips, flips ^ direction);
    if (flips == 0) return true;
    if (directions_.size() == max_size_) return false;
    for (QubitMask& direction : directions_) direction = std::min(direction, direction ^ flips);
    directions_.push_back(flips);
    return true;
  }

  /// Fills the spare dimensions with the lowest qubits.
  std::span<const QubitMask> completed() {
    for (QubitMask bit = 1; directions_.size() < max_size_; bit *= 2) include(bit);
    std::ranges::sort(directions_);
    return directions_;
  }

 private:
  std::size_t max_size_;
  std::vector<QubitMask> directions_;
};

hal::PauliStep step_of(const PauliRotation& gate, bool is_hadamard,
                       std::span<const QubitMask> directions) {
  hal::PauliStep step{gate.sources,
                      gate.signs,
                      0,
                      0,
                      static_cast<std::uint8_t>(std::popcount(gate.flips & gate.signs)),
                      is_hadamard};
  for (std::size_t k = 0; k < directions.size(); ++k) {
    if (std::popcount(gate.signs & directions[k]) % 2 != 0) step.tile_signs |= 1U << k;
    if ((gate.flips & std::bit_floor(directions[k])) != 0) step.tile_flips |= 1U << k;
  }
  return step;
}

}  // namespace

std::vector<hal::PauliPass> passes_of(const std::vector<PauliRotation>& rotations,
                                      hal::Angles angles, int qubits) {
  std::vector<PauliRotation> gates;
  for (QubitMask bit = 1; bit >> qubits == 0; bit *= 2) gates.push_back({bit, bit, bit});
  gates.insert(gates.end(), rotations.begin(), rotations.end());

  std::vector<hal::PauliPass> passes;
  for (int first = 0; first < std::ssize(gates); first += passes.back().count) {
    hal::PauliPass& pass = passes.emplace_back();
    pass.angles = angles;
    TileSpan span{qubits};
    while (pass.count < hal::PauliPass::max_steps && first + pass.count < std::ssize(gates) &&
           span.include(gates[first + pass.count].flips)) {
      ++pass.count;
    }
    const std::span<const QubitMask> directions = span.completed();
    std::ranges::copy(directions, pass.directions);
    pass.outside = (QubitMask{1} << qubits) - 1;
    for (const QubitMask direction : directions) pass.outside ^= std::bit_floor(direction);
    for (int i = 0; i < pass.count; ++i) {
      pass.steps[i] = step_of(gates[first + i], first + i < qubits, directions);
    }
  }
  return passes;
}

}  // namespace qferry::detail
