// Passes over the triangles and diagonals of matrices of any size.
#include "backends/common/linalg/cholesky.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/row_norm.cuh"
#include "core/hal/linalg.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int threads = 256;
constexpr int side = 64;

/// A block a matrix.
template <class Real>
__global__ void __launch_bounds__(threads) find_failed_pivots(Batch factors, std::int32_t* info) {
  const BatchMember<Real> factor{factors, block_index()};
  const auto order = static_cast<int>(factors.first.rows);
  int good = info[block_index()] > 0 ? info[block_index()] - 1 : order;
  for (int k = thread_index(); k < good; k += threads) {
    if (!is_good_pivot(factor(k, k))) good = k;
  }
  good = -reduce_lanes<true>(-good, threads, Larger{});
  if (thread_index() != 0 || good == order) return;
  factor(good, good) = not_a_number<Real>;
  info[block_index()] = good + 1;
}

/// A block takes a square below the diagonal and its mirror image, each along its closer elements.
/// It clears the upper one or, to flip, fills that from the lower one and clears the lower.
template <class Real>
__global__ void __launch_bounds__(threads) clear_triangle(Batch matrices, int squares, bool flips) {
  QFERRY_SHARED(moved, Real[side][side + 1]);
  const std::int64_t order = matrices.first.rows;
  const std::int64_t per_matrix = std::int64_t{squares} * squares;
  for (std::int64_t at = block_index(); at < matrices.count * per_matrix; at += gridDim.x) {
    const BatchMember<Real> matrix{matrices, at / per_matrix};
    const std::int64_t first_row = at % per_matrix / squares * side;
    const std::int64_t first_col = at % squares * side;
    if (first_col > first_row) continue;
    const auto for_each_below = [&](bool along_rows, auto use) {
#pragma unroll
      for (int done = 0; done < side; done += threads / side) {
        const int line = done + thread_index() / side;
        const int i = along_rows ? line : thread_index() % side;
        const int j = along_rows ? thread_index() % side : line;
        if (first_row + i < order && first_col + j < first_row + i)
          use(first_row + i, first_col + j, moved[i][j]);
      }
    };
    const bool along_rows = matrix.runs_along_rows();
    if (flips) {
      __syncthreads();
      for_each_below(along_rows, [&](auto row, auto col, Real& kept) { kept = matrix(row, col); });
      for_each_below(along_rows, [&](auto row, auto col, Real& /*kept*/) { matrix(row, col) = 0; });
      __syncthreads();
    }
    for_each_below(!along_rows,
                   [&](auto row, auto col, Real& kept) { matrix(col, row) = flips ? kept : 0; });
  }
}

void launch_clearing(Stream& stream, const Batch& matrices, bool flips) {
  const std::int64_t squares = divide_up(matrices.first.rows, side);
  visit_precision(matrices.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(clear_triangle<Real>, stream,
           std::min(matrices.count * squares * squares, max_looping_blocks), threads, matrices,
           static_cast<int>(squares), flips);
  });
}

template <class Real>
__global__ void __launch_bounds__(threads) sum_logs(Batch factors, Real* logs, int lane_bits) {
  const std::int64_t index = (block_index() * threads + thread_index()) >> lane_bits;
  const int lane = thread_index() & ((1 << lane_bits) - 1);
  const BatchMember<Real> factor{factors, index};
  double sum = 0;
#pragma unroll 1
  for (std::int64_t k = lane; k < factors.first.rows && index < factors.count; k += 1 << lane_bits)
    sum += std::log(double{factor(k, k)});
  sum = reduce_lanes<true>(sum, 1 << lane_bits, Sum{});
  if (lane == 0 && index < factors.count) logs[index] = static_cast<Real>(2 * sum);
}

struct Either {
  __device__ int operator()(int first, int second) const { return first | second; }
};

template <class Real>
__global__ void __launch_bounds__(threads) report_bad_factors(ValidateFactors args, int lane_bits) {
  const std::int64_t index = (block_index() * threads + thread_index()) >> lane_bits;
  const int lanes = 1 << lane_bits;
  const int lane = thread_index() & (lanes - 1);
  const int own = index < args.factors.count ? FactorSigns::of<Real>(args, index, lane, lanes) : 0;
  const int signs = reduce_lanes<true>(own, lanes, Either{});
  if (lane == 0) FactorSigns::judge(signs, [&](Fault fault) { report(args.status, index, fault); });
}

/// A lane for each pivot, up to a block for each matrix.
int lane_bits_for(const Batch& factors) {
  return std::min(bits_for(factors.first.rows), bits_for(threads));
}

void validate_factors(Stream& stream, const ValidateFactors& args) {
  const int lane_bits = lane_bits_for(args.factors);
  visit_precision(args.factors.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(report_bad_factors<Real>, stream, divide_up(args.factors.count, threads >> lane_bits),
           threads, args, lane_bits);
  });
}

void check_pivots(Stream& stream, const CheckPivots& args) {
  visit_precision(args.factors.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(find_failed_pivots<Real>, stream, args.factors.count, threads, args.factors, args.info);
  });
}

void clear_upper(Stream& stream, const ClearUpper& args) {
  launch_clearing(stream, args.matrices, false);
}

void flip_to_upper(Stream& stream, const FlipToUpper& args) {
  launch_clearing(stream, args.matrices, true);
}

void log_determinants(Stream& stream, const LogDeterminants& args) {
  const int lane_bits = lane_bits_for(args.factors);
  visit_precision(args.factors.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(sum_logs<Real>, stream, divide_up(args.factors.count, threads >> lane_bits), threads,
           args.factors, static_cast<Real*>(args.logs.data), lane_bits);
  });
}

const Registration cholesky_kernels{validate_factors, check_pivots, clear_upper, flip_to_upper,
                                    log_determinants};

}  // namespace

}  // namespace qferry::hal::gpu
