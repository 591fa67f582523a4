// Factors with a thread for each row, for batches whose matrices stay in the caches.
#include "backends/common/linalg/cholesky.hpp"
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/linalg/cholesky.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int panel_width = 16;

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
__global__ void __launch_bounds__(max_order_by_rows) factor_in_panels(FactorSmall args) {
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

}  // namespace

void factor_by_rows(Stream& stream, const FactorSmall& args) {
  const auto threads =
      static_cast<int>(divide_up(args.source.first.rows, min_threads) * min_threads);
  visit_precision(args.source.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(factor_in_panels<Real>, stream, args.source.count, threads, args);
  });
}

}  // namespace qferry::hal::gpu
