// Fidelities are made in squares that stay in the cache, so that mirroring them costs little.
#include "backends/common/linalg/fidelity.hpp"

#include <array>

#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::cpu {
namespace {

constexpr int side = 64;

struct OneLane {
  static constexpr int own = 0;
  static constexpr int count = 1;
  static constexpr bool has_row = true;
  static double largest(double value) { return value; }
  static double sum(double value) { return value; }
};

/// Calls `work(row)` on all threads.
template <class Work>
void for_each_row(const Matrix& samples, const Work& work) {
  const std::int64_t grain = std::max<std::int64_t>(1, 4096 / samples.cols);
  detail::parallel_for(samples.rows, grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) work(row);
  });
}

/// `fill(row, first_col, count, values)` gives a run of one row.
template <class Real, class Fill>
void write_square(const FidelityBlock& block, std::int64_t first_row, std::int64_t first_col,
                  const Fill& fill) {
  const auto at = [](const Matrix& matrix, std::int64_t row, std::int64_t col) -> Real& {
    return static_cast<Real*>(matrix.data)[row * matrix.row_stride + col * matrix.col_stride];
  };
  std::array<Real, side> values;
  for (std::int64_t row = first_row; row < std::min(first_row + side, block.values.rows); ++row) {
    const std::int64_t end = block.is_diagonal ? row + 1 : block.values.cols;
    const auto count = static_cast<int>(std::min<std::int64_t>(side, end - first_col));
    if (count > 0) fill(row, first_col, count, values.data());
    for (int i = 0; i < count; ++i) {
      const std::int64_t col = first_col + i;
      const Real value = settled_fidelity(values[i], block.is_diagonal && row == col);
      at(block.values, row, col) = value;
      if (block.mirror.rows > 0) at(block.mirror, col, row) = value;
    }
  }
}

template <class Real, class Fill>
void write_block(const FidelityBlock& block, const Fill& fill) {
  const std::int64_t across = (block.values.cols + side - 1) / side;
  const std::int64_t squares = (block.values.rows + side - 1) / side * across;
  detail::parallel_for(squares, 4, [&](std::int64_t begin, std::int64_t end) {
    run_vectorised([&] {
      for (std::int64_t square = begin; square < end; ++square)
        write_square<Real>(block, square / across * side, square % across * side, fill);
    });
  });
}

void bloch_vectors(const BlochVectors& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    for_each_row(args.samples, [&](std::int64_t row) {
      for (int qubit = 0; qubit < args.qubits; ++qubit) {
        write_bloch_vector<Real>(args, args.map, row, qubit, unit_at,
                                 [&](Fault fault) { report(args.status, row, fault); });
      }
    });
  });
}

void product_fidelities(const ProductFidelities& args) {
  visit_precision(args.left.dtype, [&]<class Real>(Real /*zero*/) {
    write_block<Real>(args.block, [&](std::int64_t row, std::int64_t col, int count, Real* values) {
      std::fill_n(values, count, Real{1});
      for (std::int64_t part = 0; part < args.left.rows; part += 3) {
        const Real* own =
            static_cast<const Real*>(args.left.data) + part * args.left.row_stride + row;
        const std::array vector{own[0], own[args.left.row_stride], own[2 * args.left.row_stride]};
        const Real* x =
            static_cast<const Real*>(args.right.data) + part * args.right.row_stride + col;
        const Real* y = x + args.right.row_stride;
        const Real* z = y + args.right.row_stride;
#pragma omp simd
        for (int i = 0; i < count; ++i) {
          // Products of many qubits end near zero, and subnormal numbers are slow.
          const Real value = values[i] < std::numeric_limits<Real>::min() ? 0 : values[i];
          values[i] = times_fidelity(value, vector[0] - x[i], vector[1] - y[i], vector[2] - z[i]);
        }
      }
    });
  });
}

void unit_rows(const UnitRows& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    for_each_row(args.samples, [&](std::int64_t row) {
      write_unit_row<Real>(args, args.padding, row, OneLane{},
                           [&](Fault fault) { report(args.status, row, fault); });
    });
  });
}

void square_overlaps(const SquareOverlaps& args) {
  visit_precision(args.overlaps.dtype, [&]<class Real>(Real /*zero*/) {
    write_block<Real>(args.block, [&](std::int64_t row, std::int64_t col, int count, Real* values) {
      for (int i = 0; i < count; ++i)
        values[i] = squared_overlap<Real>(args.overlaps, row, col + i);
    });
  });
}

const Registration fidelity_kernels{bloch_vectors, product_fidelities, unit_rows, square_overlaps};

}  // namespace

}  // namespace qferry::hal::cpu
