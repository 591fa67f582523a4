// The steps of a fidelity that CPU and GPU kernels share.
#pragma once

#include "backends/common/encode/product_maps.hpp"
#include "backends/common/samples.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal {

/// Writes half of one qubit's Bloch vector into `args.states`. Two qubits' fidelity is 1 less the
/// squared distance of those, which is exactly symmetric, and exactly 1 for equal values.
template <class Real, class Unit, class Report>
QFERRY_KERNEL_INLINE void write_bloch_vector(const EncodeArgs& args, ProductMap map,
                                             std::int64_t row, int qubit, Unit&& unit,
                                             Report&& report) {
  const double value = value_at(args.samples, row, column_of_qubit(map, qubit));
  const Qubit<double> state =
      map.kind <= ProductKind::iqp_z
          ? qubit_state<double>(map.kind, value, qubit, args.qubits, unit, report)
          : qubit_state<double>(map, value, qubit, args.qubits, unit, report);
  const Complex<double> zero = state.amplitude[0];
  const Complex<double> one = state.amplitude[1];
  const Complex<double> across = conjugate(zero) * one;
  const std::int64_t step = args.states.row_stride;
  Real* parts = static_cast<Real*>(args.states.data) + 3 * step * qubit + row;
  parts[0] = static_cast<Real>(across.re);
  parts[step] = static_cast<Real>(across.im);
  parts[2 * step] = static_cast<Real>((real_overlap(zero, zero) - real_overlap(one, one)) / 2);
}

/// `product` times the fidelity of two qubits whose vectors differ by (x, y, z). Rounding that by
/// itself would err the same way for each of many like features.
template <class Real>
QFERRY_KERNEL_INLINE Real times_fidelity(Real product, Real x, Real y, Real z) {
  return product - product * (x * x + y * y + z * z);
}

/// Keeps rounding from leading out of [0, 1], and keeps NaN.
template <class Real>
QFERRY_KERNEL_INLINE Real settled_fidelity(Real value, bool is_with_itself) {
  if (value > 1 || (is_with_itself && value > 0)) return 1;
  return value < 0 ? 0 : value;
}

template <class Real>
QFERRY_KERNEL_INLINE Real squared_overlap(const Matrix& overlaps, std::int64_t row,
                                          std::int64_t col) {
  const std::int64_t at = row * overlaps.row_stride + col;
  if (parts_of(overlaps) == 1) {
    const Real overlap = static_cast<const Real*>(overlaps.data)[at];
    return overlap * overlap;
  }
  const Complex<Real> overlap = static_cast<const Complex<Real>*>(overlaps.data)[at];
  return real_overlap(overlap, overlap);
}

/// Scales one row of samples to length 1, into `args.states`. `Lanes` shares out the columns and
/// combines what each lane finds.
template <class Real, class Lanes, class Report>
QFERRY_KERNEL_INLINE void write_unit_row(const EncodeArgs& args, Padding padding, std::int64_t row,
                                         const Lanes& lanes, Report&& report) {
  const Matrix& samples = args.samples;
  const bool is_complex = parts_of(samples) == 2;
  const auto for_each_value = [&](auto use) {
    visit_scalars(samples.dtype, samples.data, [&](const auto* data) {
      for (std::int64_t col = lanes.own; col < samples.cols && lanes.has_row; col += lanes.count) {
        const auto* parts = data + scalar_offset(samples, row, col);
        use(col, Complex<double>{static_cast<double>(parts[0]),
                                 is_complex ? static_cast<double>(parts[1]) : 0});
      }
    });
  };

  double largest = std::fabs(padding.value);
  for_each_value([&](std::int64_t /*col*/, Complex<double> value) {
    largest = std::fmax(largest, std::fmax(std::fabs(value.re), std::fabs(value.im)));
    if (std::isfinite(value.re) && std::isfinite(value.im)) return;
    report(std::isnan(value.im) ? Fault::nan : fault_of(value.re));
    largest = HUGE_VAL;
  });
  largest = lanes.largest(largest);
  if (largest == 0 && lanes.has_row) report(Fault::zero_norm);

  // A power of two that brings the squares into range, and so loses nothing.
  double scale = largest > 0x1p400 ? 0x1p-600 : largest < 0x1p-400 ? 0x1p600 : 1;
  if (largest == 0 || !std::isfinite(largest)) scale = not_a_number<double>;
  double squares = 0;
  for_each_value([&](std::int64_t /*col*/, Complex<double> value) {
    squares += real_overlap(value * scale, value * scale);
  });
  const double pad = padding.value * scale * std::sqrt(padding.count);
  const double inverse = 1 / std::sqrt(lanes.sum(squares) + pad * pad);

  const auto write = [&](std::int64_t col, Complex<double> scaled) {
    Real* parts = static_cast<Real*>(args.states.data) + scalar_offset(args.states, row, col);
    parts[0] = static_cast<Real>(scaled.re * inverse);
    if (parts_of(args.states) == 2) parts[1] = static_cast<Real>(scaled.im * inverse);
  };
  for_each_value([&](std::int64_t col, Complex<double> value) { write(col, value * scale); });
  if (padding.count > 0 && lanes.own == 0 && lanes.has_row) write(samples.cols, {pad, 0});
}

}  // namespace qferry::hal
