// Passes over finished Cholesky factors of any size.
#include "backends/common/batches.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/row_norm.cuh"

namespace qferry::backend::gpu {
namespace {

constexpr int threads = 256;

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

/// A block a row, or a column if those lie closer.
template <class Real>
__global__ void __launch_bounds__(threads) clear_upper_lines(Batch factors) {
  const std::int64_t order = factors.first.rows;
  for (std::int64_t at = block_index(); at < factors.count * order; at += gridDim.x) {
    const BatchMember<Real> factor{factors, at / order};
    const std::int64_t line = at % order;
    if (factor.runs_along_rows()) {
      for (std::int64_t col = line + 1 + thread_index(); col < order; col += threads)
        factor(line, col) = 0;
    } else {
      for (std::int64_t row = thread_index(); row < line; row += threads) factor(row, line) = 0;
    }
  }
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

}  // namespace

void GpuCholeskyKernels::check_pivots(Stream& stream, const Batch& factors, std::int32_t* info) {
  visit_precision(factors.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(find_failed_pivots<Real>, stream, factors.count, threads, factors, info);
  });
}

void GpuCholeskyKernels::clear_upper(Stream& stream, const Batch& factors) {
  visit_precision(factors.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(clear_upper_lines<Real>, stream,
           std::min(factors.count * factors.first.rows, most_looping_blocks), threads, factors);
  });
}

void GpuCholeskyKernels::log_determinants(Stream& stream, const Batch& factors, void* logs) {
  const int lane_bits = std::min(bits_for(factors.first.rows), bits_for(threads));
  visit_precision(factors.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(sum_logs<Real>, stream, divide_up(factors.count, threads >> lane_bits), threads, factors,
           static_cast<Real*>(logs), lane_bits);
  });
}

}  // namespace qferry::backend::gpu
