// Single values of a matrix of any type, for kernels that touch few of them.
#pragma once

#include "backends/common/numbers.hpp"
#include "core/hal/encode.hpp"

namespace qferry::hal {

QFERRY_KERNEL_INLINE int parts_of(const Matrix& matrix) {
  return matrix.dtype == DType::complex64 || matrix.dtype == DType::complex128 ? 2 : 1;
}

QFERRY_KERNEL_INLINE std::int64_t scalar_offset(const Matrix& matrix, std::int64_t row,
                                                std::int64_t col) {
  return (row * matrix.row_stride + col * matrix.col_stride) * parts_of(matrix);
}

/// `part` is 1 for the imaginary part of a complex value.
QFERRY_KERNEL_INLINE double value_at(const Matrix& matrix, std::int64_t row, std::int64_t col,
                                     int part = 0) {
  const std::int64_t at = scalar_offset(matrix, row, col) + part;
  double value = 0;
  visit_scalars(matrix.dtype, matrix.data,
                [&](const auto* data) { value = static_cast<double>(data[at]); });
  return value;
}

/// For a matrix whose parts are float32 or float64.
QFERRY_KERNEL_INLINE void set_value(const Matrix& matrix, std::int64_t row, std::int64_t col,
                                    int part, double value) {
  const std::int64_t at = scalar_offset(matrix, row, col) + part;
  if (matrix.dtype == DType::float32 || matrix.dtype == DType::complex64) {
    static_cast<float*>(matrix.data)[at] = static_cast<float>(value);
  } else {
    static_cast<double*>(matrix.data)[at] = value;
  }
}

/// Of the columns from `first` on, every `step`th, in a matrix of float32 or float64.
QFERRY_KERNEL_INLINE double row_sum(const Matrix& matrix, std::int64_t row, std::int64_t first = 0,
                                    std::int64_t step = 1) {
  const auto add_up = [&](const auto* values) {
    double sum = 0;
    for (std::int64_t col = first; col < matrix.cols; col += step)
      sum += values[row * matrix.row_stride + col * matrix.col_stride];
    return sum;
  };
  return matrix.dtype == DType::float32 ? add_up(static_cast<const float*>(matrix.data))
                                        : add_up(static_cast<const double*>(matrix.data));
}

/// One row of real samples.
struct SampleRow {
  QFERRY_KERNEL_INLINE double operator()(int col) const { return value_at(samples, row, col); }

  const Matrix& samples;
  std::int64_t row;
};

}  // namespace qferry::hal
