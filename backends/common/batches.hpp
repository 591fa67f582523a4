// One matrix of a batch, for CPU and GPU kernels.
#pragma once

#include "backends/common/numbers.hpp"
#include "core/linalg/kernels.hpp"

namespace qferry::backend {

template <class Real>
struct BatchMember {
  QFERRY_KERNEL_INLINE BatchMember(const Batch& batch, std::int64_t index)
      : data{static_cast<Real*>(batch.first.data) + index * batch.stride},
        row_stride{batch.first.row_stride},
        col_stride{batch.first.col_stride} {}

  QFERRY_KERNEL_INLINE Real& operator()(std::int64_t row, std::int64_t col) const {
    return data[row * row_stride + col * col_stride];
  }

  /// Whether the elements of a row lie closer than those of a column.
  [[nodiscard]] QFERRY_KERNEL_INLINE bool runs_along_rows() const {
    return (col_stride < 0 ? -col_stride : col_stride) <
           (row_stride < 0 ? -row_stride : row_stride);
  }

  Real* data;
  std::int64_t row_stride;
  std::int64_t col_stride;
};

template <class Real>
QFERRY_KERNEL_INLINE bool is_good_pivot(Real pivot) {
  return pivot > 0 && std::isfinite(pivot);
}

template <class Real>
QFERRY_KERNEL_INLINE Real root_of_pivot(Real pivot) {
  return is_good_pivot(pivot) ? std::sqrt(pivot) : not_a_number<Real>;
}

}  // namespace qferry::backend
