// The angles of Pauli rotations, and their effect on one amplitude.
#pragma once

#include "backends/common/samples.hpp"

namespace qferry::hal {

QFERRY_KERNEL_INLINE bool is_odd(QubitMask mask) {
  QFERRY_UNROLL
  for (int shift = 32; shift >= 4; shift /= 2) mask ^= mask >> shift;
  return (0x6996 >> (mask & 15) & 1) != 0;
}

QFERRY_KERNEL_INLINE bool is_one_qubit(QubitMask mask) { return (mask & (mask - 1)) == 0; }

/// Of a rotation on the qubits of two values, or on that of the first alone.
QFERRY_KERNEL_INLINE double angle_of(Angles angles, double first, double second, bool is_pair) {
  return angles.scale * (is_pair ? (angles.origin - first) * (angles.origin - second) : first);
}

/// The product over `sources` of `offset + factor x value`.
QFERRY_KERNEL_INLINE double product_over(QubitMask sources, SampleRow values, double offset,
                                         double factor) {
  double product = 1;
  for (int qubit = 0; sources >> qubit != 0; ++qubit) {
    if ((sources >> qubit & 1) != 0) product *= offset + factor * values(qubit);
  }
  return product;
}

QFERRY_KERNEL_INLINE double angle_of(Angles angles, QubitMask sources, SampleRow values) {
  const bool is_single = is_one_qubit(sources);
  return angles.scale *
         product_over(sources, values, is_single ? 0 : angles.origin, is_single ? 1 : -1);
}

/// The angle's derivative in the value of `qubit`.
QFERRY_KERNEL_INLINE double angle_derivative(Angles angles, QubitMask sources, int qubit,
                                             SampleRow values) {
  const QubitMask bit = QubitMask{1} << qubit;
  if ((sources & bit) == 0) return 0;
  if (sources == bit) return angles.scale;
  return -angles.scale * product_over(sources ^ bit, values, angles.origin, -1);
}

/// The index of a tile's first amplitude: the bits of `tile`, spread over pass.outside.
QFERRY_KERNEL_INLINE QubitMask tile_origin(QubitMask outside, std::int64_t tile) {
  QubitMask origin = 0;
  for (; tile != 0; tile >>= 1, outside &= outside - 1) {
    if ((tile & 1) != 0) origin |= outside & (~outside + 1);
  }
  return origin;
}

/// A step gives an amplitude `kept` times itself, plus `moved` times its image under the word.
/// In double for both precisions: equal values round alike, and thousands of steps would add that
/// up.
struct Gate {
  Complex<double> kept;
  Complex<double> moved;
};

/// A bad value goes to `report(Fault)` and gives NaN. Each qubit has a Hadamard step, which checks
/// its value. `unit(angle)` gives exp(i angle).
template <class Unit, class Report>
QFERRY_KERNEL_INLINE Gate gate_of(const PauliStep& step, Angles angles, SampleRow values,
                                  Unit&& unit, Report&& report) {
  if (step.is_hadamard) angles.scale = 1;
  const double angle = angle_of(angles, step.sources, values);
  if (!std::isfinite(angle)) {
    report(step.is_hadamard ? fault_of(angle) : Fault::overflow);
    constexpr double nan = not_a_number<double>;
    return {{nan, nan}, {nan, nan}};
  }
  if (step.is_hadamard) return {{root_half<double>, 0}, {root_half<double>, 0}};
  const Complex<double> half = unit(angle / 2);
  const Complex<double> global = angles.is_centred ? Complex<double>{1, 0} : half;
  return {global * half.re, global * Complex<double>{0, -half.im}};
}

/// A step as it acts within one tile.
class TileStep {
 public:
  QFERRY_KERNEL_INLINE TileStep(const PauliStep& step, QubitMask origin)
      : signs_{step.tile_signs},
        is_hadamard_{step.is_hadamard},
        negates_{is_odd(step.signs & origin)} {
    // Each Y is -i Z X.
    const double sign = step.y_count % 4 < 2 ? 1 : -1;
    phase_ = step.y_count % 2 == 0 ? Complex<double>{sign, 0} : Complex<double>{0, -sign};
  }

  /// The word's image at `index`, whose `partner` is the amplitude at index ^ tile_flips.
  [[nodiscard]] QFERRY_KERNEL_INLINE Complex<double> image(int index,
                                                           Complex<double> partner) const {
    return phase_ * partner * sign(index);
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE Complex<double> applied(const Gate& gate, int index,
                                                             Complex<double> own,
                                                             Complex<double> partner) const {
    if (is_hadamard_) return (own * sign(index) + partner) * gate.kept.re;
    return gate.kept * own + gate.moved * image(index, partner);
  }

  /// One amplitude's share of the loss's derivative in the angle.
  [[nodiscard]] QFERRY_KERNEL_INLINE double derivative(Angles angles, int index,
                                                       Complex<double> cotangent,
                                                       Complex<double> own,
                                                       Complex<double> partner) const {
    const Complex<double> still = angles.is_centred ? Complex<double>{} : own;
    return phase_derivative(cotangent, still - image(index, partner)) / 2;
  }

 private:
  [[nodiscard]] QFERRY_KERNEL_INLINE double sign(int index) const {
    return is_odd(signs_ & static_cast<unsigned>(index)) != negates_ ? -1 : 1;
  }

  unsigned signs_;
  bool is_hadamard_;
  bool negates_;
  Complex<double> phase_;
};

}  // namespace qferry::hal
