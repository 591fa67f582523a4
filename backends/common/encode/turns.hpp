// Phases as unsigned fractions of a full turn. Their sums wrap at 2 pi and are exact in any order,
// so neither many terms nor large ones cost accuracy.
#pragma once

#include "backends/common/numbers.hpp"

namespace qferry::hal {

template <class Real>
using Turns = std::conditional_t<std::is_same_v<Real, float>, unsigned, unsigned long long>;

template <class Real>
inline constexpr Turns<Real> half_turn = Turns<Real>{1} << (8 * sizeof(Real) - 1);

/// `radians` is finite. The error is about 2^-53 + 2^-106 |radians| before the final rounding.
template <class Real>
QFERRY_KERNEL_INLINE Turns<Real> to_turns(double radians) {
  constexpr double per_radian = 0x1.45f306dc9c883p-3;  // 1 / (2 pi), in two parts
  constexpr double per_radian_rest = -0x1.6b01ec5417056p-57;
  double turns = std::fma(radians, per_radian, -std::rint(radians * per_radian));
  turns = std::fma(radians, per_radian_rest, turns);
  turns -= std::rint(turns);
  const auto fraction = static_cast<unsigned long long>(static_cast<long long>(turns * 0x1p63))
                        << 1;
  return static_cast<Turns<Real>>(fraction >> (64 - 8 * sizeof(Real)));
}

/// In [-1, 1]: the phase over pi.
template <class Real>
QFERRY_KERNEL_INLINE Real to_half_turns(Turns<Real> phase) {
  return static_cast<Real>(static_cast<std::make_signed_t<Turns<Real>>>(phase)) *
         (1 / static_cast<Real>(half_turn<Real>));
}

/// The column of an iqp row that holds the weight of qubits `low` < `high`.
QFERRY_KERNEL_INLINE int pair_column(int low, int high, int qubits) {
  return (low + 1) * qubits - (low + 1) * (low + 2) / 2 + high;
}

}  // namespace qferry::hal
