// Each thread takes whole small matrices, and works on a dense copy of a triangle's columns.
#include <array>
#include <utility>

#include "backends/common/linalg/cholesky.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::cpu {
namespace {

template <class Real>
using Column = std::array<Real, max_small_order>;
template <class Real>
using Columns = std::array<Column<Real>, max_small_order>;

/// Calls `work(zero, index)` on all threads, with a zero of the batch's type.
template <class Work>
void for_each_member(const Batch& batch, const Work& work) {
  const std::int64_t grain =
      std::max<std::int64_t>(1, (1 << 14) / (batch.first.rows * batch.first.cols));
  visit_precision(batch.first.dtype, [&](auto zero) {
    detail::parallel_for(batch.count, grain, [&](std::int64_t begin, std::int64_t end) {
      run_vectorised([&] {
        for (std::int64_t index = begin; index < end; ++index) work(zero, index);
      });
    });
  });
}

template <class Real>
void read_lower(const BatchMember<Real>& matrix, int order, Columns<Real>& columns) {
  for (int col = 0; col < order; ++col) {
    for (int row = col; row < order; ++row) columns[col][row] = matrix(row, col);
  }
}

template <class Real>
void subtract_multiple(Column<Real>& target, const Column<Real>& source, Real factor, int first,
                       int end) {
#pragma omp simd
  for (int row = first; row < end; ++row) target[row] -= factor * source[row];
}

/// Gives `info`.
template <class Real>
int factor_columns(Columns<Real>& columns, int order) {
  for (int col = 0; col < order; ++col) {
    Column<Real>& column = columns[col];
    for (int done = 0; done < col; ++done)
      subtract_multiple(column, columns[done], columns[done][col], col, order);
    if (!is_good_pivot(column[col])) {
      column[col] = not_a_number<Real>;
      return col + 1;
    }
    column[col] = std::sqrt(column[col]);
    for (int row = col + 1; row < order; ++row) column[row] /= column[col];
  }
  return 0;
}

template <class Real>
void solve_column(const Columns<Real>& factor, int order, Column<Real>& values) {
  for (int k = 0; k < order; ++k) {
    values[k] /= factor[k][k];
    subtract_multiple(values, factor[k], values[k], k + 1, order);
  }
  for (int k = order - 1; k >= 0; --k) {
    for (int row = k + 1; row < order; ++row) values[k] -= factor[k][row] * values[row];
    values[k] /= factor[k][k];
  }
}

template <class Real>
void clear_above_diagonal(const BatchMember<Real>& matrix, std::int64_t order) {
  const bool along_rows = matrix.runs_along_rows();
  for (std::int64_t line = 0; line < order; ++line) {
    for (std::int64_t i = along_rows ? line + 1 : 0; i < (along_rows ? order : line); ++i)
      (along_rows ? matrix(line, i) : matrix(i, line)) = 0;
  }
}

void factor_small(const FactorSmall& args) {
  const auto order = static_cast<int>(args.source.first.rows);
  for_each_member(args.source, [&]<class Real>(Real /*zero*/, std::int64_t index) {
    Columns<Real> columns;
    read_lower({args.source, index}, order, columns);
    args.info[index] = factor_columns(columns, order);
    const BatchMember<Real> target{args.target, index};
    for (int col = 0; col < order; ++col) {
      for (int row = col; row < order; ++row) target(row, col) = columns[col][row];
    }
    if (args.clears_upper) clear_above_diagonal(target, order);
  });
}

void solve_small(const SolveSmall& args) {
  const auto order = static_cast<int>(args.factors.first.rows);
  for_each_member(args.right_sides, [&]<class Real>(Real /*zero*/, std::int64_t index) {
    Columns<Real> factor;
    read_lower({args.factors, index}, order, factor);
    const BatchMember<Real> sides{args.right_sides, index};
    for (std::int64_t col = 0; col < args.right_sides.first.cols; ++col) {
      Column<Real> values;
      for (int row = 0; row < order; ++row) values[row] = sides(row, col);
      solve_column(factor, order, values);
      for (int row = 0; row < order; ++row) sides(row, col) = values[row];
    }
  });
}

void check_pivots(const CheckPivots& args) {
  for_each_member(args.factors, [&]<class Real>(Real /*zero*/, std::int64_t index) {
    const BatchMember<Real> factor{args.factors, index};
    for (std::int32_t k = 0; k < args.factors.first.rows; ++k) {
      if (is_good_pivot(factor(k, k)) && k + 1 != args.info[index]) continue;
      factor(k, k) = not_a_number<Real>;
      args.info[index] = k + 1;
      return;
    }
  });
}

void validate_factors(const ValidateFactors& args) {
  for_each_member(args.factors, [&]<class Real>(Real /*zero*/, std::int64_t index) {
    FactorSigns::judge(FactorSigns::of<Real>(args, index, 0, 1),
                       [&](Fault fault) { report(args.status, index, fault); });
  });
}

void clear_upper(const ClearUpper& args) {
  for_each_member(args.matrices, [&]<class Real>(Real /*zero*/, std::int64_t index) {
    clear_above_diagonal<Real>({args.matrices, index}, args.matrices.first.rows);
  });
}

void flip_to_upper(const FlipToUpper& args) {
  constexpr std::int64_t band = 16;  // rows at a time, whose mirror images share cache lines
  const std::int64_t order = args.matrices.first.rows;
  for_each_member(args.matrices, [&]<class Real>(Real /*zero*/, std::int64_t index) {
    const BatchMember<Real> matrix{args.matrices, index};
    for (std::int64_t first = 0; first < order; first += band) {
      const std::int64_t end = std::min(first + band, order);
      for (std::int64_t col = 0; col < end; ++col) {
        for (std::int64_t row = std::max(first, col + 1); row < end; ++row)
          matrix(col, row) = std::exchange(matrix(row, col), 0);
      }
    }
  });
}

void log_determinants(const LogDeterminants& args) {
  for_each_member(args.factors, [&]<class Real>(Real /*zero*/, std::int64_t index) {
    const BatchMember<Real> factor{args.factors, index};
    double sum = 0;
    for (std::int64_t k = 0; k < args.factors.first.rows; ++k)
      sum += std::log(double{factor(k, k)});
    static_cast<Real*>(args.logs.data)[index] = static_cast<Real>(2 * sum);
  });
}

const Registration cholesky_kernels{factor_small, solve_small,   check_pivots,    validate_factors,
                                    clear_upper,  flip_to_upper, log_determinants};

}  // namespace

}  // namespace qferry::hal::cpu
