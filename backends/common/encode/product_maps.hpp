// Each product encoding, as the state that it gives one qubit.
#pragma once

#include "backends/common/numbers.hpp"
#include "core/hal/encode.hpp"

namespace qferry::hal {

template <class Real>
struct alignas(16) Qubit {
  Complex<Real> amplitude[2];
};

/// The column of a row that sets `qubit`.
QFERRY_KERNEL_INLINE int column_of_qubit(ProductKind kind, int qubit) {
  return kind == ProductKind::basis ? 0 : qubit;
}

QFERRY_KERNEL_INLINE int column_of_qubit(ProductMap map, int qubit) {
  return column_of_qubit(map.kind, qubit);
}

template <class Real>
QFERRY_KERNEL_INLINE Qubit<Real> bad_qubit() {
  constexpr Real nan = not_a_number<Real>;
  return {{{nan, nan}, {nan, nan}}};
}

/// A bad `value` goes to `report(Fault)` and gives NaN, which then spreads over the whole state.
/// `unit(angle)` gives exp(i angle), in double for both precisions: only that reduces a large angle
/// exactly.
template <class Real, class Unit, class Report>
QFERRY_KERNEL_INLINE Qubit<Real> qubit_state(ProductKind kind, double value, int qubit, int qubits,
                                             Unit&& unit, Report&& report) {
  const auto reject = [&](Fault fault) {
    report(fault);
    return bad_qubit<Real>();
  };
  if (!std::isfinite(value)) return reject(fault_of(value));

  if (kind == ProductKind::basis) {
    if (value != std::floor(value)) return reject(Fault::fractional_index);
    if (value < 0 || value >= static_cast<double>(std::int64_t{1} << qubits)) {
      return reject(Fault::index_out_of_range);
    }
    const auto bit = static_cast<Real>(static_cast<std::int64_t>(value) >> qubit & 1);
    return {{{1 - bit, 0}, {bit, 0}}};
  }

  const Complex<double> point = unit(value);
  const auto cos = static_cast<Real>(point.re);
  const auto sin = static_cast<Real>(point.im);
  constexpr Real size = root_half<Real>;
  if (kind == ProductKind::angle) return {{{cos, 0}, {sin, 0}}};
  if (kind == ProductKind::phase) return {{{size, 0}, {size * cos, size * sin}}};
  return {{{(1 + cos) / 2, sin / 2}, {(1 - cos) / 2, -sin / 2}}};
}

/// A qubit's state, and its derivative in the qubit's value.
template <class Real>
struct MovingQubit {
  Qubit<Real> state;
  Qubit<Real> derivative;
};

/// Repeats of a Hadamard gate and the phase gate of `point`, with the derivative in its angle.
QFERRY_KERNEL_INLINE MovingQubit<double> through_phase_layers(Complex<double> point, int reps) {
  const auto through_layer = [point](const Qubit<double>& qubit) {
    const Complex<double> zero = qubit.amplitude[0] * root_half<double>;
    const Complex<double> one = qubit.amplitude[1] * root_half<double>;
    return Qubit<double>{{zero + one, (zero - one) * point}};
  };
  MovingQubit<double> qubit{{{{1, 0}, {0, 0}}}, {}};
  for (int rep = 0; rep < reps; ++rep) {
    qubit = {through_layer(qubit.state), through_layer(qubit.derivative)};
    const Complex<double> one = qubit.state.amplitude[1];
    qubit.derivative.amplitude[1] =
        qubit.derivative.amplitude[1] + Complex<double>{-one.im, one.re};
  }
  return qubit;
}

/// For any map but those of basis states, where exp(i angle) is `point`. The derivative is in the
/// angle.
QFERRY_KERNEL_INLINE MovingQubit<double> qubit_at(ProductMap map, Complex<double> point) {
  const double cos = point.re;
  const double sin = point.im;
  switch (map.kind) {
    case ProductKind::phase:
    case ProductKind::phase_layers: return through_phase_layers(point, map.reps);
    case ProductKind::iqp_z:
      return {{{{(1 + cos) / 2, sin / 2}, {(1 - cos) / 2, -sin / 2}}},
              {{{-sin / 2, cos / 2}, {sin / 2, -cos / 2}}}};
    case ProductKind::rotation_x: return {{{{cos, 0}, {0, -sin}}}, {{{-sin, 0}, {0, -cos}}}};
    case ProductKind::rotation_z: return {{{{cos, -sin}, {0, 0}}}, {{{-sin, -cos}, {0, 0}}}};
    default: return {{{{cos, 0}, {sin, 0}}}, {{{-sin, 0}, {cos, 0}}}};
  }
}

template <class Real, class Unit, class Report>
QFERRY_KERNEL_INLINE MovingQubit<Real> moving_qubit(ProductMap map, double value, Unit&& unit,
                                                    Report&& report) {
  const double angle = map.scale * value;
  if (!std::isfinite(angle)) {
    report(std::isfinite(value) ? Fault::overflow : fault_of(value));
    return {bad_qubit<Real>(), bad_qubit<Real>()};
  }
  const MovingQubit<double> wide = qubit_at(map, unit(angle));
  const auto narrow = [](const Qubit<double>& qubit, double factor) {
    return Qubit<Real>{
        {narrowed<Real>(qubit.amplitude[0] * factor), narrowed<Real>(qubit.amplitude[1] * factor)}};
  };
  return {narrow(wide.state, 1), narrow(wide.derivative, map.scale)};
}

/// For the kinds after iqp_z.
template <class Real, class Unit, class Report>
QFERRY_KERNEL_INLINE Qubit<Real> qubit_state(ProductMap map, double value, int /*qubit*/,
                                             int /*qubits*/, Unit&& unit, Report&& report) {
  if (map.kind != ProductKind::bit) return moving_qubit<Real>(map, value, unit, report).state;
  if (value == 0 || value == 1)
    return {{{static_cast<Real>(value == 0), 0}, {static_cast<Real>(value == 1), 0}}};
  report(std::isfinite(value) ? Fault::not_a_bit : fault_of(value));
  return bad_qubit<Real>();
}

/// Calls `visit` with the kind alone where that is enough, which makes for leaner kernels.
template <class Visit>
void visit_map(ProductMap map, Visit&& visit) {
  if (map.kind <= ProductKind::iqp_z) {
    visit(map.kind);
  } else {
    visit(map);
  }
}

/// The inner product of `qubit` with the amplitudes `zero` and `one`.
template <class Real>
QFERRY_KERNEL_INLINE Complex<Real> overlap(const Qubit<Real>& qubit, Complex<Real> zero,
                                           Complex<Real> one) {
  return conjugate(qubit.amplitude[0]) * zero + conjugate(qubit.amplitude[1]) * one;
}

/// The amplitude at `index` of qubits [first, end), with the derivative in place of qubit `moving`.
template <class Real>
QFERRY_KERNEL_INLINE Complex<Real> fixed_factor(const MovingQubit<Real>* qubits, int first, int end,
                                                std::int64_t index, int moving) {
  Complex<Real> factor{1, 0};
  for (int k = first; k < end; ++k) {
    factor =
        factor * (k == moving ? qubits[k].derivative : qubits[k].state).amplitude[index >> k & 1];
  }
  return factor;
}

}  // namespace qferry::hal
