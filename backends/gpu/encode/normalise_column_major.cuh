// Amplitude encoding where the samples, the states or both are column-major. A block takes a tile
// of neighbouring rows. Where it cannot hold enough whole rows to fill the memory's lines, the
// samples are read twice, in pieces of many rows and few columns.
#pragma once

#include <algorithm>

#include "backends/gpu/encode/held_samples.cuh"
#include "backends/gpu/encode/row_heads.cuh"

namespace qferry::hal::gpu {

/// How a block's threads are dealt out. From its lowest bit up, a thread's index chooses a row, a
/// lane, and a row again. Neighbouring blocks take neighbouring tiles.
struct ColumnTiles {
  /// Neighbouring threads take up to 2^row_bits_wanted neighbouring rows.
  ColumnTiles(std::int64_t batch, int block_bits, int lane_bits_taken, int row_bits_wanted)
      : threads{1 << block_bits},
        lane_bits{lane_bits_taken},
        row_bits{std::min(row_bits_wanted, block_bits - lane_bits)},
        count{static_cast<unsigned>(divide_up(batch, threads >> lane_bits))} {}

  [[nodiscard]] __device__ int lane() const {
    return thread_index() >> row_bits & ((1 << lane_bits) - 1);
  }
  [[nodiscard]] __device__ int row_in_column_tile() const {
    return (thread_index() >> (row_bits + lane_bits) << row_bits) +
           (thread_index() & ((1 << row_bits) - 1));
  }
  [[nodiscard]] __device__ std::int64_t row(unsigned block) const {
    return std::int64_t{block % count} * (threads >> lane_bits) + row_in_column_tile();
  }

  int threads;
  int lane_bits;
  int row_bits;
  unsigned count;
};

/// The norm of the block's lanes in this thread's row. The whole block must call it, once.
template <class T>
__device__ __forceinline__ Norm<typename T::Real> norm_in_column_tile(
    const Held<T, packs_per_thread>& held, const ColumnTiles& column_tiles) {
  const int level = held.level(0);
  const Norm<typename T::Real> own{held.squares(0, level), level};
  if (column_tiles.lane_bits == 0) return own;

  // A row's lanes lie side by side, with one spare place behind them against bank conflicts.
  QFERRY_SHARED(of_lane, Norm<typename T::Real>[max_row_threads + max_row_threads / 2]);
  const int lanes = 1 << column_tiles.lane_bits;
  const int first = column_tiles.row_in_column_tile() * (lanes + 1);
  of_lane[first + column_tiles.lane()] = own;
  __syncthreads();
  auto& in_order = of_lane[thread_index() + (thread_index() >> column_tiles.lane_bits)];
  in_order = merge_lanes<typename T::Scalar>(in_order, lanes);
  __syncthreads();
  return of_lane[first];
}

/// A row of `row_packs` packs, up to short_row_packs, gives each lane neighbouring ones: their sum
/// in pairs is that of as many lanes with one pack each.
template <class T>
__global__ void __launch_bounds__(max_row_threads)
    normalise_column_tiles(RowSamples<T> samples, States<typename T::Real> states,
                           StatusWord status, ColumnTiles column_tiles, int row_packs) {
  const bool is_short = row_packs <= short_row_packs;
  const std::int64_t row = column_tiles.row(blockIdx.x);
  const int first_pack = is_short ? column_tiles.lane() * packs_per_thread : column_tiles.lane();
  const Held<T, packs_per_thread> held{samples,
                                       row,
                                       0,
                                       first_pack << Pack<typename T::Real>::bits,
                                       is_short ? 1 : 1 << column_tiles.lane_bits,
                                       row_packs};
  const auto norm = norm_in_column_tile(held, column_tiles);
  if (row >= states.rows) return;
  held.store(states, 0, norm.level,
             Levels<typename T::Scalar>::inverse_length(norm.level, norm.squares, status, row,
                                                        first_pack == 0));
}

/// Leaves a head for each block's lanes in the row's first columns. A tile has 2^tile_bits lanes.
template <class T>
__global__ void __launch_bounds__(tile_lanes,
                                  vendor::tuned_blocks(sizeof(Held<T, packs_per_thread>) < 128 ? 6
                                                                                               : 1))
    measure_column_tiles(RowSamples<T> samples, States<typename T::Real> states,
                         ColumnTiles column_tiles, int tile_bits) {
  const std::int64_t row = column_tiles.row(blockIdx.x);
  const std::int64_t head = blockIdx.x / column_tiles.count;
  const std::int64_t lane = (head << column_tiles.lane_bits) + column_tiles.lane();
  const std::int64_t first_pack =
      (lane >> tile_bits << tile_bits) * packs_per_thread + (lane & ((1 << tile_bits) - 1));
  const Held<T, packs_per_thread> held{samples, row, 0, first_pack << Pack<typename T::Real>::bits,
                                       1 << tile_bits};
  const auto norm = norm_in_column_tile(held, column_tiles);
  if (row < states.rows && column_tiles.lane() == 0) store_head(states, row, head, norm);
}

/// Writes pieces of eight packs a lane, from `first_piece` on, by each row's first head. Where
/// columns start within a line, a piece takes one in 2^spacing_bits, which all start alike, and
/// moves its tiles up to the start of a line.
template <class T>
__global__ void __launch_bounds__(max_row_threads)
    scale_column_tiles(RowSamples<T> samples, States<typename T::Real> states, StatusWord status,
                       ColumnTiles column_tiles, unsigned first_piece, int spacing_bits) {
  using Real = typename T::Real;
  // Backwards, so as to start with the samples that measuring left in the cache.
  const unsigned block = gridDim.x - 1 - blockIdx.x;
  const std::int64_t piece = first_piece + block / column_tiles.count;
  const auto skipped = static_cast<int>(piece & ((1 << spacing_bits) - 1));
  const std::int64_t first_pack =
      ((piece - skipped) << column_tiles.lane_bits) * packs_per_thread + column_tiles.lane();
  const std::int64_t first_col = (first_pack << Pack<Real>::bits) + skipped;
  std::int64_t row =
      column_tiles.row(block) - (spacing_bits > 0 ? states.lead_of_column(skipped) : 0);
  if (row < 0) row = states.rows;
  const Norm<Real> norm = row < states.rows ? load_head(states, row, 0) : Norm<Real>{};
  const Held<T, packs_per_thread> held{
      samples, row, 0, first_col, 1 << column_tiles.lane_bits, packs_per_thread, spacing_bits};
  if (piece == 0) __syncthreads();  // every thread has read the head before one overwrites it
  if (row >= states.rows) return;
  held.store(states, 0, norm.level,
             Levels<typename T::Scalar>::inverse_length(norm.level, norm.squares, status, row,
                                                        first_col == 0));
}

inline constexpr int usual_block_bits = 8;
inline constexpr int largest_block_bits = 9;
static_assert(1 << largest_block_bits == max_row_threads && 1 << usual_block_bits == tile_lanes);

/// Numbers of rows, in bits, that measured best for a pair of layouts.
struct ColumnTileShapes {
  int neighbours;  // rows of neighbouring threads: few if they must also cover lines along the rows
  int min_held;    // with fewer whole rows in a block, reading twice is faster
  int measured;
  int scaled;

  static constexpr int held = 5;

  static ColumnTileShapes of(const EncodeArgs& args) {
    if (!is_column_major(args.states)) return {2, 2, 5, 6};
    if (!is_column_major(args.samples)) return {4, 2, 0, 6};
    return {largest_block_bits, 3, 5, 8};
  }
};

template <class T>
void normalise_column_tiles_twice(Stream& stream, const EncodeArgs& args,
                                  const RowSamples<T>& samples, int row_lane_bits) {
  using Real = typename T::Real;
  const States<Real> states{args.states};
  const ColumnTileShapes shapes = ColumnTileShapes::of(args);
  const int tile_bits = row_lane_bits > largest_block_bits ? usual_block_bits : row_lane_bits;
  const auto column_tiles_of = [&](int rows, int neighbours) {
    const int lane_bits = usual_block_bits - std::min(rows, bits_for(states.rows));
    return ColumnTiles{states.rows, usual_block_bits, std::min(lane_bits, tile_bits), neighbours};
  };

  const ColumnTiles measured = column_tiles_of(shapes.measured, shapes.measured);
  const std::int64_t tiles =
      divide_up(samples.length(args.states), packs_per_thread << (tile_bits + Pack<Real>::bits));
  const std::int64_t heads = tiles << (tile_bits - measured.lane_bits);
  launch(measure_column_tiles<T>, stream, measured.count * heads, measured.threads, samples, states,
         measured, tile_bits);
  merge_heads<typename T::Scalar>(stream, states, 1, static_cast<int>(heads));

  ColumnTiles scaled = column_tiles_of(shapes.scaled, shapes.neighbours);
  const int line_bits = bits_for(States<Real>::line_size);
  const bool moves_up = is_column_major(args.states) && states.has_ragged_columns() &&
                        scaled.lane_bits == 0 && row_lane_bits >= line_bits;
  if (moves_up)
    scaled = {states.rows + States<Real>::line_size - 1, usual_block_bits, 0, shapes.neighbours};
  const auto scale = [&](unsigned first_piece, std::int64_t pieces) {
    launch(scale_column_tiles<T>, stream, scaled.count * pieces, scaled.threads, samples, states,
           args.status, scaled, first_piece, moves_up ? line_bits : 0);
  };
  // The first piece goes last, because writing it overwrites the head.
  const std::int64_t pieces = std::int64_t{1} << (row_lane_bits - scaled.lane_bits);
  if (pieces > 1) scale(1, pieces - 1);
  scale(0, 1);
}

template <class T>
void normalise_in_column_tiles(Stream& stream, const EncodeArgs& args,
                               const RowSamples<T>& samples) {
  using Real = typename T::Real;
  const States<Real> states{args.states};
  const ColumnTileShapes shapes = ColumnTileShapes::of(args);
  const std::int64_t row_packs = args.states.cols / Pack<Real>::size;
  const int lane_bits = bits_for(divide_up(row_packs, packs_per_thread));
  const bool is_ragged = is_column_major(args.states) && states.has_ragged_columns();
  const int min_held = is_ragged ? ColumnTileShapes::held + 1 : shapes.min_held;
  if (lane_bits + std::min(min_held, bits_for(states.rows)) > largest_block_bits) {
    return normalise_column_tiles_twice<T>(stream, args, samples, lane_bits);
  }
  const int block_bits = std::clamp(lane_bits + std::max(min_held, ColumnTileShapes::held),
                                    usual_block_bits, largest_block_bits);
  const ColumnTiles column_tiles{states.rows, block_bits, lane_bits, shapes.neighbours};
  launch(normalise_column_tiles<T>, stream, column_tiles.count, column_tiles.threads, samples,
         states, args.status, column_tiles, static_cast<int>(row_packs));
}

}  // namespace qferry::hal::gpu
