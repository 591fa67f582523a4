// The steps of a gradient that CPU and GPU kernels share.
#pragma once

#include "backends/common/encode/rotations.hpp"
#include "core/hal/gradient.hpp"

namespace qferry::hal {

QFERRY_KERNEL_INLINE double* sums_of(const Matrix& sums, std::int64_t tile) {
  return static_cast<double*>(sums.data) + tile * sums.cols;
}

/// The Walsh transform of the loss's derivatives in the phases of one tile's amplitudes.
template <class Real>
struct TileSpectrum {
  /// Their sum, with those negated whose index has an odd number of these bits.
  QFERRY_KERNEL_INLINE double operator()(QubitMask mask) const {
    const Real sum = values[mask & ((1U << gradient_tile_qubits) - 1)];
    return is_odd(mask >> gradient_tile_qubits & tile) ? -sum : sum;
  }

  const Real* values;
  QubitMask tile;
};

/// The derivative in an iqp row's value `col`.
template <class Real>
QFERRY_KERNEL_INLINE double iqp_derivative(TileSpectrum<Real> spectrum, int qubits, int col) {
  if (col < qubits) return (spectrum(0) - spectrum(QubitMask{1} << col)) / 2;
  int low = 0;
  int rest = col - qubits;
  for (; rest >= qubits - 1 - low; ++low) rest -= qubits - 1 - low;
  const QubitMask first = QubitMask{1} << low;
  const QubitMask second = first << (rest + 1);
  return (spectrum(0) - spectrum(first) - spectrum(second) + spectrum(first | second)) / 4;
}

/// The derivative in the value of `qubit`, through one layer.
template <class Real>
QFERRY_KERNEL_INLINE double layer_derivative(TileSpectrum<Real> spectrum, Angles angles,
                                             QubitMask partners, int qubit, SampleRow values) {
  const double still = angles.is_centred ? 0 : spectrum(0);
  double derivative = 0 * spectrum(0);  // NaN in a bad row, even for a qubit that no rotation turns
  for (int other = 0; partners >> other != 0; ++other) {
    if ((partners >> other & 1) == 0) continue;
    const double factor = other == qubit ? 1 : values(other) - angles.origin;
    derivative += factor * (still - spectrum(QubitMask{1} << qubit | QubitMask{1} << other));
  }
  return derivative * angles.scale / 2;
}

/// A normalised state's real inner products with its cotangent, and with its padded sample. The
/// second is the sample's length, with no square that could overflow.
struct Overlaps {
  template <class Real>
  QFERRY_KERNEL_INLINE void add(const Matrix& samples, std::int64_t row, std::int64_t col,
                                PadValue pad_with, Complex<Real> state, Complex<Real> cotangent) {
    along += double{state.re} * cotangent.re + double{state.im} * cotangent.im;
    if (col >= samples.cols) {
      length += state.re * pad_with.re + state.im * pad_with.im;
      return;
    }
    for (int part = 0; part < parts_of(samples); ++part) {
      length += (part == 0 ? state.re : state.im) * value_at(samples, row, col, part);
    }
  }

  /// Writes the gradient in one value: what is left of its cotangent across the state.
  template <class Real>
  QFERRY_KERNEL_INLINE void project(const Matrix& gradients, std::int64_t row, std::int64_t col,
                                    Complex<Real> state, Complex<Real> cotangent) const {
    set_value(gradients, row, col, 0, (cotangent.re - along * state.re) / length);
    if (parts_of(gradients) == 2)
      set_value(gradients, row, col, 1, (cotangent.im - along * state.im) / length);
  }

  double along = 0;
  double length = 0;
};

}  // namespace qferry::hal
