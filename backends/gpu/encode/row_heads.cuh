// A row that is read twice leaves the norms of its parts in some of its own amplitudes, its heads,
// so that no workspace is needed.
#pragma once

#include <algorithm>

#include "backends/gpu/row_norm.cuh"

namespace qferry::hal::gpu {

/// A sum of squares, scaled for the level of the largest value among them.
template <class Real>
struct Norm {
  Real squares;
  int level;
};

template <class Real>
__device__ __forceinline__ Norm<Real> load_head(const States<Real>& states, std::int64_t row,
                                                std::int64_t col) {
  const Complex<Real> head = states.load(states.offset(row, col));
  return {head.re, static_cast<int>(head.im)};
}

template <class Real>
__device__ __forceinline__ void store_head(const States<Real>& states, std::int64_t row,
                                           std::int64_t col, Norm<Real> norm) {
  states.store(states.offset(row, col), Complex<Real>{norm.squares, static_cast<Real>(norm.level)});
}

/// Of each run of `lanes` threads, on the terms of reduce_lanes.
template <class Scalar, class Real>
__device__ __forceinline__ Norm<Real> merge_lanes(Norm<Real> own, int lanes) {
  const int level = reduce_lanes<true>(own.level, lanes, Larger{});
  const Real squares = Levels<Scalar>::rescaled(own.squares, own.level, level);
  return {reduce_lanes<true>(squares, lanes, Sum{}), level};
}

template <class Real, class Scalar>
__global__ void __launch_bounds__(max_row_threads)
    merge_head_groups(States<Real> states, std::int64_t stride, int count, int lanes, int groups) {
  const std::int64_t group = (block_index() * max_row_threads + thread_index()) / lanes;
  const std::int64_t row = group / groups;
  const std::int64_t head = group % groups * lanes + thread_index() % lanes;
  const bool exists = row < states.rows && head < count;
  const Norm<Real> norm =
      merge_lanes<Scalar>(exists ? load_head(states, row, head * stride) : Norm<Real>{}, lanes);
  if (exists && head % lanes == 0) store_head(states, row, head * stride, norm);
}

/// Merges each row's `count` heads, which lie `stride` amplitudes apart, into the first.
template <class Scalar, class Real>
void merge_heads(Stream& stream, const States<Real>& states, std::int64_t stride, int count) {
  while (count > 1) {
    const int lanes = std::min(1 << bits_for(count), max_row_threads);
    const auto groups = static_cast<int>(divide_up(count, lanes));
    launch(merge_head_groups<Real, Scalar>, stream,
           divide_up(states.rows * groups * lanes, max_row_threads), max_row_threads, states,
           stride, count, lanes, groups);
    stride *= lanes;
    count = groups;
  }
}

}  // namespace qferry::hal::gpu
