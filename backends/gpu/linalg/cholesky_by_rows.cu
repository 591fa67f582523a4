// Factors and solves with a thread for each row, for batches whose matrices stay in the caches.
#include "backends/common/linalg/cholesky.hpp"
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/linalg/cholesky.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int max_threads = max_batched_order;
constexpr int min_threads = 64;  // whole waves, for every vendor
constexpr int panel_width = 16;
constexpr int solved_abreast = 4;

/// Takes from a row's part of a panel what the finished columns before it contribute.
template <class Real>
__device__ __forceinline__ void update_panel(const BatchMember<Real>& factor, int panel,
                                             bool is_active, Real (&values)[panel_width]) {
  alignas(16) QFERRY_SHARED(leading_rows, Real[2][panel_width][panel_width]);
  const int row = thread_index();
#pragma unroll 1
  for (int first = 0; first < panel; first += panel_width) {
    Real(&leading)[panel_width][panel_width] = leading_rows[first / panel_width % 2];
    Real own[panel_width];
#pragma unroll
    for (int k = 0; k < panel_width; ++k) own[k] = is_active ? factor(row, first + k) : 0;
    if (row >= panel && row < panel + panel_width) {
#pragma unroll
      for (int k = 0; k < panel_width; ++k) leading[k][row - panel] = own[k];
    }
    __syncthreads();
    if (!is_active) continue;
#pragma unroll
    for (int i = 0; i < panel_width * panel_width; ++i)
      values[i % panel_width] -= own[i / panel_width] * leading[i / panel_width][i % panel_width];
  }
}

/// A block a matrix, and a panel of columns at a time. A thread reads and writes only its own row.
template <class Real>
__global__ void __launch_bounds__(max_threads) factor_in_panels(FactorSmall args) {
  alignas(16) QFERRY_SHARED(columns, Real[2][panel_width]);
  const BatchMember<Real> source{args.source, block_index()};
  const BatchMember<Real> factor{args.target, block_index()};
  const auto order = static_cast<int>(args.source.first.rows);
  const int row = thread_index();
  int info = 0;
#pragma unroll 1
  for (int panel = 0; panel < order; panel += panel_width) {
    const bool is_active = row >= panel && row < order;
    Real values[panel_width];
#pragma unroll
    for (int j = 0; j < panel_width; ++j)
      values[j] = is_active && panel + j <= row ? source(row, panel + j) : 0;
    update_panel(factor, panel, is_active, values);

#pragma unroll 1
    for (int k = panel; k < panel + panel_width && k < order; ++k) {
      Real* column = columns[k % 2];
      if (row >= k && row < k + panel_width) column[row - k] = values[0];
      __syncthreads();
      const Real pivot = column[0];
      if (info == 0 && !is_good_pivot(pivot)) info = k + 1;
      if (row < k || row >= order) continue;
      const Real inverse = rsqrt(pivot);
      const Real entry = values[0] * inverse;
      factor(row, k) = row == k ? root_of_pivot(pivot) : entry;
#pragma unroll
      for (int j = 1; j < panel_width; ++j) values[j - 1] = values[j] - entry * inverse * column[j];
    }
  }
  if (row == 0) args.info[block_index()] = info;
}

/// One substitution, with L from the top or with its transpose from the bottom.
template <bool IsTransposed, class Real>
__device__ __forceinline__ void substitute(const BatchMember<Real>& factor, int order, int row,
                                           int team, bool has_row, Real (&values)[solved_abreast]) {
  alignas(16) QFERRY_SHARED(solved, Real[2][min_threads][solved_abreast]);
  constexpr int ahead = 8;  // loads in flight
  const Real inverse = has_row ? 1 / factor(row, row) : 0;
  const int own_step = IsTransposed ? order - 1 - row : row;
#pragma unroll 1
  for (int first = 0; first < order; first += ahead) {
    Real entries[ahead];
#pragma unroll
    for (int i = 0; i < ahead; ++i) {
      const int step = first + i;
      const bool is_needed = has_row && step < own_step;
      entries[i] = !is_needed     ? 0
                   : IsTransposed ? factor(order - 1 - step, row)
                                  : factor(row, step);
    }
#pragma unroll
    for (int i = 0; i < ahead; ++i) {
      if (first + i >= order) break;
      Real(&known)[solved_abreast] = solved[i % 2][team];
      if (first + i == own_step) {
#pragma unroll
        for (int j = 0; j < solved_abreast; ++j) known[j] = values[j] *= inverse;
      }
      __syncthreads();
      if (first + i >= own_step) continue;
#pragma unroll
      for (int j = 0; j < solved_abreast; ++j) values[j] -= entries[i] * known[j];
    }
  }
}

/// A team of 2^lane_bits threads takes a few columns of one right side.
template <class Real>
__global__ void __launch_bounds__(max_threads)
    solve_by_rows(Batch factors, Batch right_sides, std::int64_t teams_a_matrix, int lane_bits) {
  const auto order = static_cast<int>(factors.first.rows);
  const int team = thread_index() >> lane_bits;
  const int row = thread_index() - (team << lane_bits);
  const std::int64_t number = block_index() * (blockDim.x >> lane_bits) + team;
  const std::int64_t index = number / teams_a_matrix;
  const std::int64_t first_col = (number - index * teams_a_matrix) * solved_abreast;
  const bool has_row = index < factors.count && row < order;
  const BatchMember<Real> sides{right_sides, index};
  const auto exists = [&](int j) { return has_row && first_col + j < right_sides.first.cols; };

  Real values[solved_abreast];
#pragma unroll
  for (int j = 0; j < solved_abreast; ++j) values[j] = exists(j) ? sides(row, first_col + j) : 0;
  substitute<false, Real>({factors, index}, order, row, team, has_row, values);
  substitute<true, Real>({factors, index}, order, row, team, has_row, values);
#pragma unroll
  for (int j = 0; j < solved_abreast; ++j) {
    if (exists(j)) sides(row, first_col + j) = values[j];
  }
}

void solve_small(Stream& stream, const SolveSmall& args) {
  const std::int64_t teams = divide_up(args.right_sides.first.cols, solved_abreast);
  const int lane_bits = bits_for(args.factors.first.rows);
  const int threads = std::max(min_threads, 1 << lane_bits);
  visit_precision(args.factors.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(solve_by_rows<Real>, stream, divide_up(args.factors.count * teams, threads >> lane_bits),
           threads, args.factors, args.right_sides, teams, lane_bits);
  });
}

const Registration cholesky_by_rows_kernels{solve_small};

}  // namespace

void factor_by_rows(Stream& stream, const FactorSmall& args) {
  const auto threads =
      static_cast<int>(divide_up(args.source.first.rows, min_threads) * min_threads);
  visit_precision(args.source.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(factor_in_panels<Real>, stream, args.source.count, threads, args);
  });
  if (args.clears_upper) launch_kernel(stream, Kernel{ClearUpper{{args.target}}});
}

}  // namespace qferry::hal::gpu
