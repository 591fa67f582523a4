#include "core/circuit/primitives.hpp"

#include <array>
#include <numbers>

namespace qferry::detail {

using hal::Axis;
using std::numbers::pi;
using Kind = Primitive::Kind;

Lowering Lowering::where(int control) const {
  Lowering narrower = *this;
  narrower.controls_.push_back(control);
  return narrower;
}

void Lowering::rotate(Axis axis, const Expression& angle, int target) const {
  if (angle.number() == 0) return;
  if (axis == Axis::z && controls_.empty())
    return out_.push_back({Kind::parity, {target}, -1, angle});
  out_.push_back({Kind::rotation, controls_, target, angle, axis});
}

void Lowering::euler(const Expression& first, const Expression& middle, const Expression& last,
                     int target) const {
  rotate(Axis::z, first, target);
  rotate(Axis::y, middle, target);
  rotate(Axis::z, last, target);
}

void Lowering::phase(const Expression& angle) const {
  if (angle.number() == 0) return;
  if (controls_.size() != 1) return out_.push_back({Kind::phase, controls_, -1, -2 * angle});
  // As a rotation it fuses with its neighbours.
  out_.push_back({Kind::phase, {}, -1, -angle});
  everywhere().rotate(Axis::z, angle, controls_.front());
}

void Lowering::flip(int target) const {
  if (controls_.size() <= 1) return out_.push_back({Kind::flip, controls_, target});
  rotate(Axis::x, pi, target);
  phase(pi / 2);
}

void Lowering::exchange(int a, int b) const {
  everywhere().where(b).flip(a);
  where(a).flip(b);
  everywhere().where(b).flip(a);
}

void Lowering::pauli_rotation(const Expression& angle, std::string_view word,
                              std::span<const int> qubits) const {
  if (word.empty()) return phase(-angle / 2);
  if (word.size() == 1) return rotate(static_cast<Axis>(word[0] - 'X'), angle, qubits[0]);
  const auto turn_to_z = [&](double quarter) {
    for (std::size_t k = 0; k < word.size(); ++k) {
      if (word[k] == 'X') everywhere().rotate(Axis::y, -quarter, qubits[k]);
      if (word[k] == 'Y') everywhere().rotate(Axis::x, quarter, qubits[k]);
    }
  };
  const auto gather_parity = [&] {
    for (const int qubit : qubits.subspan(1)) everywhere().where(qubit).flip(qubits[0]);
  };
  turn_to_z(pi / 2);
  if (controls_.empty()) {
    out_.push_back({Kind::parity, {qubits.begin(), qubits.end()}, -1, angle});
  } else {
    gather_parity();
    rotate(Axis::z, angle, qubits[0]);
    gather_parity();
  }
  turn_to_z(-pi / 2);
}

/// Givens rotations between basis states that differ in one bit make the matrix diagonal. The
/// circuit is that diagonal, and then those rotations undone.
void Lowering::unitary(std::vector<std::complex<double>> matrix,
                       std::span<const int> qubits) const {
  constexpr std::array gray{0, 1, 3, 2};
  const int size = 1 << qubits.size();
  const auto at = [&](int row, int col) -> auto& { return matrix[row * size + col]; };
  struct Givens {
    int upper;
    int lower;
    std::complex<double> alpha;
    std::complex<double> beta;
  };
  std::vector<Givens> rotations;
  for (int done = 0; done < size - 1; ++done) {
    for (int k = size - 1; k > done; --k) {
      Givens turn{gray[k - 1], gray[k], at(gray[k - 1], gray[done]), at(gray[k], gray[done])};
      if (turn.beta == 0.0) continue;
      const double length = std::hypot(std::abs(turn.alpha), std::abs(turn.beta));
      turn.alpha /= length;
      turn.beta /= length;
      for (int col = 0; col < size; ++col) {
        const std::complex<double> a = at(turn.upper, col);
        const std::complex<double> b = at(turn.lower, col);
        at(turn.upper, col) = std::conj(turn.alpha) * a + std::conj(turn.beta) * b;
        at(turn.lower, col) = turn.alpha * b - turn.beta * a;
      }
      rotations.push_back(turn);
    }
  }

  const auto angle = [&](int k) { return std::arg(at(k, k)); };
  phase(angle(0));
  where(qubits[0]).phase(angle(1) - angle(0));
  if (size == 4) {
    where(qubits[1]).phase(angle(2) - angle(0));
    where(qubits[0]).where(qubits[1]).phase(angle(3) - angle(2) - angle(1) + angle(0));
  }
  for (auto turn = rotations.rbegin(); turn != rotations.rend(); ++turn) {
    const int moved = (turn->upper ^ turn->lower) / 2;
    const bool is_upside_down = turn->upper > turn->lower;
    const double alpha = std::arg(is_upside_down ? std::conj(turn->alpha) : turn->alpha);
    const double beta = std::arg(is_upside_down ? -std::conj(turn->beta) : turn->beta);
    const bool acts_on_zero = size == 4 && (turn->upper >> (1 - moved) & 1) == 0;
    if (acts_on_zero) everywhere().flip(qubits[1 - moved]);
    (size == 4 ? where(qubits[1 - moved]) : *this)
        .euler(-alpha - beta, 2 * std::atan2(std::abs(turn->beta), std::abs(turn->alpha)),
               beta - alpha, qubits[moved]);
    if (acts_on_zero) everywhere().flip(qubits[1 - moved]);
  }
}

}  // namespace qferry::detail
