// One matrix of a batch, for CPU and GPU kernels.
#pragma once

#include "backends/common/numbers.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal {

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

/// What one of a matrix's `lanes` finds in its rows, from `first` on.
struct FactorSigns {
  static constexpr int failed = 1;
  static constexpr int has_lower = 2;
  static constexpr int has_upper = 4;

  template <class Real>
  QFERRY_KERNEL_INLINE static int of(const ValidateFactors& args, std::int64_t index, int first,
                                     int lanes) {
    const BatchMember<Real> factor{args.factors, index};
    int signs = args.may_be_upper ? 0 : has_lower;
    for (std::int64_t row = first; row < args.factors.first.rows; row += lanes) {
      if (!is_good_pivot(factor(row, row))) signs |= failed;
      // Outwards from the diagonal, where nearly every factor shows its side at once.
      for (std::int64_t col = row - 1; col >= 0 && (signs & has_lower) == 0; --col) {
        if (factor(row, col) != 0) {
          signs |= has_lower;
        } else if (std::fabs(factor(col, row)) > 0) {
          signs |= has_upper;
        }
      }
    }
    return signs;
  }

  /// From the signs of all its lanes.
  template <class Report>
  QFERRY_KERNEL_INLINE static void judge(int signs, Report report) {
    if ((signs & failed) != 0) report(Fault::failed_factor);
    if (signs == has_upper) report(Fault::upper_factor);
  }
};

template <class Real>
QFERRY_KERNEL_INLINE Real root_of_pivot(Real pivot) {
  return is_good_pivot(pivot) ? std::sqrt(pivot) : not_a_number<Real>;
}

}  // namespace qferry::hal
