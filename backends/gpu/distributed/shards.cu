// Plain passes over a shard: the network, and not the memory, sets the time of a sharded circuit.
#include "backends/common/distributed/shards.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/row_lanes.cuh"
#include "core/hal/distributed.hpp"

namespace qferry::hal::gpu {
namespace {

/// Calls `use(row, col)` for each place of a matrix, with a few rounds for each block.
template <class Use>
__device__ __forceinline__ void for_each_place(std::int64_t rows, std::int64_t cols, Use use) {
#pragma unroll 1
  for (std::int64_t i = block_index() * lane_threads + thread_index(); i < rows * cols;
       i += std::int64_t{gridDim.x} * lane_threads) {
    const std::int64_t row = rows == 1 ? 0 : i / cols;
    use(row, i - row * cols);
  }
}

std::int64_t blocks_for(std::int64_t places) {
  return std::min(divide_up(places, std::int64_t{4} * lane_threads), max_looping_blocks);
}

__global__ void __launch_bounds__(lane_threads) sum_tile_squares(Matrix samples, Matrix sums) {
  const std::int64_t tiles = sums.rows / samples.rows;
  double own[SquareSums::count] = {};
  add_squares(samples, block_index() / tiles, block_index() % tiles, thread_index(), lane_threads,
              own);
  sum_over_lanes(own, lane_threads);
  if (thread_index() != 0) return;
#pragma unroll
  for (int i = 0; i < SquareSums::count; ++i)
    static_cast<double*>(sums.data)[block_index() * SquareSums::count + i] = own[i];
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    write_scaled_samples(Matrix samples, PadValue pad_with, Matrix factors, States<Real> states,
                         std::int64_t cols) {
  for_each_place(states.rows, cols, [&](std::int64_t row, std::int64_t col) {
    states.store(states.offset(row, col),
                 narrowed<Real>(scaled_sample(samples, pad_with, factors, row, col)));
  });
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    turn_amplitudes(Matrix factors, States<Real> states, std::int64_t cols) {
  for_each_place(states.rows, cols, [&](std::int64_t row, std::int64_t col) {
    const Complex<double> value = widened(states.load(states.offset(row, col)));
    states.store(states.offset(row, col),
                 narrowed<Real>(value * turned(first_factor(factors, row), factors, row, col)));
  });
}

template <class Real>
__global__ void __launch_bounds__(lane_threads)
    mix_halves(Amplitudes<Real> states, std::int64_t groups, std::int64_t distance) {
  for_each_place(groups, distance, [&](std::int64_t group, std::int64_t i) {
    mix_pair(states, 2 * group * distance + i, distance);
  });
}

void sum_squares(Stream& stream, const SumSquares& args) {
  launch(sum_tile_squares, stream, args.sums.rows, lane_threads, args.samples, args.sums);
}

void write_scaled(Stream& stream, const WriteScaled& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    launch(write_scaled_samples<Real>, stream, blocks_for(args.states.rows * args.states.cols),
           lane_threads, args.samples, args.pad_with, args.factors, States<Real>{args.states},
           args.states.cols);
  });
}

void turn_rows(Stream& stream, const TurnRows& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    launch(turn_amplitudes<Real>, stream, blocks_for(args.states.rows * args.states.cols),
           lane_threads, args.factors, States<Real>{args.states}, args.states.cols);
  });
}

void mix_rows(Stream& stream, const MixRows& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    for (std::int64_t gap = 1; gap < args.states.rows; gap *= 2) {
      launch(mix_halves<Real>, stream, blocks_for(args.states.rows * args.states.cols / 2),
             lane_threads, Amplitudes<Real>{static_cast<Real*>(args.states.data)},
             args.states.rows / (2 * gap), gap * args.states.cols);
    }
  });
}

const Registration shards_kernels{sum_squares, write_scaled, turn_rows, mix_rows};

}  // namespace

}  // namespace qferry::hal::gpu
