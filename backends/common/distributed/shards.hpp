// The steps on a shard that CPU and GPU kernels share.
#pragma once

#include "backends/common/samples.hpp"
#include "core/hal/distributed.hpp"

namespace qferry::hal {

/// In the order of SquareSums's members. Takes every `step`th column of a tile, from `first`.
QFERRY_KERNEL_INLINE void add_squares(const Matrix& samples, std::int64_t row, std::int64_t tile,
                                      int first, int step, double (&sums)[SquareSums::count]) {
  const std::int64_t end = (tile + 1) << square_tile_bits;
  visit_scalars(samples.dtype, samples.data, [&](const auto* data) {
    for (std::int64_t col = (tile << square_tile_bits) + first; col < end && col < samples.cols;
         col += step) {
      for (int part = 0; part < parts_of(samples); ++part) {
        const double size =
            std::fabs(static_cast<double>(data[scalar_offset(samples, row, col) + part]));
        if (std::isnan(size)) {
          sums[3] += 1;
        } else if (!std::isfinite(size)) {
          sums[4] += 1;
        } else if (size > SquareSums::limit) {
          sums[2] += (size / SquareSums::shift) * (size / SquareSums::shift);
        } else if (size < 1 / SquareSums::limit) {
          sums[0] += (size * SquareSums::shift) * (size * SquareSums::shift);
        } else {
          sums[1] += size * size;
        }
      }
    }
  });
}

/// Part by part, since the caller's memory may be aligned for no more.
template <class Real>
struct Amplitudes {
  [[nodiscard]] QFERRY_KERNEL_INLINE Complex<double> at(std::int64_t offset) const {
    return {data[2 * offset], data[2 * offset + 1]};
  }
  QFERRY_KERNEL_INLINE void set(std::int64_t offset, Complex<double> value) const {
    data[2 * offset] = static_cast<Real>(value.re);
    data[2 * offset + 1] = static_cast<Real>(value.im);
  }
  Real* data;
};

QFERRY_KERNEL_INLINE Complex<double> scaled_sample(const Matrix& samples, PadValue pad_with,
                                                   const Matrix& factors, std::int64_t row,
                                                   std::int64_t col) {
  const double* own = static_cast<const double*>(factors.data) + row * factors.row_stride;
  Complex<double> value{pad_with.re, pad_with.im};
  if (col < samples.cols)
    value = {value_at(samples, row, col),
             parts_of(samples) == 2 ? value_at(samples, row, col, 1) : 0};
  return value * own[0] * own[1];
}

/// `start` times the factors of the bits of `col`.
QFERRY_KERNEL_INLINE Complex<double> turned(Complex<double> start, const Matrix& factors,
                                            std::int64_t row, std::int64_t col) {
  const auto* next =
      static_cast<const Complex<double>*>(factors.data) + row * factors.row_stride + 1;
  for (; col != 0 && factors.cols > 1; col >>= 1, ++next) {
    if ((col & 1) != 0) start = start * *next;
  }
  return start;
}

QFERRY_KERNEL_INLINE Complex<double> first_factor(const Matrix& factors, std::int64_t row) {
  return static_cast<const Complex<double>*>(factors.data)[row * factors.row_stride];
}

/// One butterfly among those that pair amplitudes `distance` apart.
template <class Real>
QFERRY_KERNEL_INLINE void mix_pair(Amplitudes<Real> states, std::int64_t low,
                                   std::int64_t distance) {
  const Complex<double> first = states.at(low) * root_half<double>;
  const Complex<double> second = states.at(low + distance) * root_half<double>;
  states.set(low, first + second);
  states.set(low + distance, first - second);
}

}  // namespace qferry::hal
