// Passes over states that are made of quadratic phases and Hadamard transforms. Up to 16 qubits,
// one pass generates and transforms them. Beyond, it transforms the top qubits, and in-place passes
// do the rest.
#pragma once

#include <algorithm>

#include "backends/gpu/encode/folding.cuh"

namespace qferry::hal::gpu {

inline constexpr int min_run_bits = 2;  // fewer neighbours would write parts of a memory sector
inline constexpr unsigned all_tile_bits = (1U << tile_bits) - 1;

/// Caps the registers so that one block's memory traffic can overlap another's arithmetic.
template <class Real>
constexpr int resident_blocks = std::min<int>(std::is_same_v<Real, float> ? 4 : 2,
                                              vendor::shared_limit /
                                                  (exchange_words * sizeof(ExchangeWord<Real>)));

/// From here on a tile has so few states that their weights get shared memory of their own. That
/// spares the barrier before the first deal, at which waves with many terms hold up the others.
inline constexpr int few_rows_qubits = 2 * group_bits;
inline constexpr int few_rows = 1 << (tile_bits - few_rows_qubits);
inline constexpr int few_rows_weights = few_rows * few_rows_qubits * (few_rows_qubits + 1) / 2;

/// Takes a tile whose threads hold the lowest group, and leaves them the middle one.
template <class Real>
__device__ __forceinline__ void transform_lower_groups(HadamardTile<Real>& tile,
                                                       const TilePlace& place, void* shared,
                                                       Real scale = 1) {
  tile.template butterflies<0>(place.transformed, scale);
  tile.template deal<0, 1>(shared);
  tile.template butterflies<1>(place.transformed);
}

/// Goes on from there, and leaves them the top one.
template <class Real>
__device__ __forceinline__ void transform_top_group(HadamardTile<Real>& tile,
                                                    const TilePlace& place, void* shared) {
  tile.template deal<1, 2>(shared);
  tile.template butterflies<2>(place.transformed);
}

/// Takes a tile whose threads hold the middle group, and leaves them the top one.
template <class Real>
__device__ __forceinline__ void transform_loaded(HadamardTile<Real>& tile, const TilePlace& place,
                                                 void* shared) {
  tile.template butterflies<1>(place.transformed);
  tile.template deal<1, 0>(shared);
  tile.template butterflies<0>(place.transformed);
  tile.template deal<0, 2>(shared);
  tile.template butterflies<2>(place.transformed);
}

/// What a block that generates a tile keeps in shared memory, one after another.
template <class Real>
union GeneratingScratch {
  struct {
    double values[max_qubits];
    Turns<Real> weights[max_qubits * (max_qubits + 1) / 2];
  } row;
  FoldedSums<Real> sums;
  ExchangeWord<Real> words[exchange_words];
};

/// `Weights` reads a row's phase. If `repeats`, the transform is whole, and the phase follows it
/// again. A block makes one tile, or twins, which share most of the work before the transform.
template <class Real, class Weights, int Tiles>
__global__ void __launch_bounds__(tile_threads, divide_up(resident_blocks<Real>, Tiles))
    generate_top_qubits(Matrix samples, States<Real> states, StatusWord status, TilePlace place,
                        Weights form, int fold_bits, bool repeats) {
  QFERRY_SHARED(shared, GeneratingScratch<Real>);
  QFERRY_SHARED(magnitude, Real);
  QFERRY_SHARED(circle, UnitCircle<Real>);
  QFERRY_SHARED(phases, TilePhase<Real>[2]);
  auto& [before, after] = phases;
  constexpr int qubits = TilePhase<Real>::qubits;

  const std::int64_t first = place.number(0);
  const auto col = static_cast<QubitMask>(place.col_of(first));
  if (thread_index() == 0) before.constant = after.constant = 0;
  form.read(samples, status,
            PhaseRows<Real>{place.row_of(first), 1, place.qubits, 0, 2, shared.row.values,
                            shared.row.weights, &before.constant, &magnitude},
            circle);
  const int kept_bits = place.qubits - fold_bits;
  before.take(shared.row.weights, place, fold_bits, col & ((QubitMask{1} << kept_bits) - 1));
  if (repeats) after.take(shared.row.weights, place, fold_bits, col);
  __syncthreads();

  HadamardTile<Real> tiles[Tiles];
  const Real size = repeats ? magnitude * magnitude : magnitude;
  if (Tiles == 1 && fold_bits == 0) {
    GroupPhase<Real, 0>{before.weights, qubits}.fill(tiles[0], circle, before.constant, size);
  } else {
    shared.sums.prepare(before, circle, fold_bits, static_cast<int>(col >> kept_bits), size);
    __syncthreads();
    shared.sums.fill(tiles, fold_bits);
    GroupPhase<Real, 0>{before.weights, qubits}.apply(tiles, circle, before.constant);
  }
#pragma unroll
  for (HadamardTile<Real>& tile : tiles) {
    if (fold_bits > 0) __syncthreads();  // the deals overwrite the sums, or the twin
    transform_lower_groups(tile, place, shared.words);
    transform_top_group(tile, place, shared.words);
  }
  if (repeats) {
    GroupPhase<Real, 2> phase{after.weights, qubits};
    phase.apply(tiles[0], circle, after.constant);
    if constexpr (Tiles == 2) {
      phase.set(after.weights, qubits, tile_bits);
      phase.apply(tiles[1], circle, after.constant);
    }
  }
#pragma unroll
  for (const HadamardTile<Real>& tile : tiles) {
    tile.template store<2>(states, place, 1 << tile_bits);
    states.data += 2 * states.offset(0, std::int64_t{1} << kept_bits);
  }
}

template <class Real>
__global__ void __launch_bounds__(tile_threads, resident_blocks<Real>)
    transform_in_place(States<Real> states, TilePlace place) {
  QFERRY_SHARED(shared, ExchangeWord<Real>[exchange_words]);
  HadamardTile<Real> tile;
  tile.template load<1>(states, place);
  transform_loaded(tile, place, shared);
  tile.template store<2>(states, place, 1 << tile_bits);
}

/// A tile that transforms `count` qubits from `first` up, and fills its other bits with a run.
inline TilePlace place_for(const EncodeArgs& args, int square_bits, int first, int count) {
  const int run_bits = tile_bits - count;
  return {args.states, args.qubits, square_bits,
          run_bits,    first,       all_tile_bits >> run_bits << run_bits};
}

/// A tile of neighbouring amplitudes: part of a state, or several short ones.
inline TilePlace place_of_neighbours(const EncodeArgs& args, int square_bits) {
  return {args.states, args.qubits, square_bits,
          tile_bits,   tile_bits,   (1U << std::min(args.qubits, tile_bits)) - 1};
}

inline std::int64_t tiles_of_long_states(const EncodeArgs& args) {
  return args.states.rows << (args.qubits - tile_bits);
}

/// Gives how many low qubits are left to transform: none, or at least a tile's. If none,
/// `may_repeat` has the phase follow the transform again.
template <class Real, class Weights>
int generate_top(Stream& stream, const EncodeArgs& args, int square_bits, const Weights& form,
                 bool may_repeat) {
  const auto generate = [&](TilePlace place, int fold_bits, bool repeats) {
    // Twins in double precision would not fit the registers.
    constexpr int most = std::is_same_v<Real, float> ? 2 : 1;
    place.twin_bits = fold_bits > 0 ? most - 1 : 0;
    launch(place.twin_bits > 0 ? generate_top_qubits<Real, Weights, most>
                               : generate_top_qubits<Real, Weights, 1>,
           stream, tiles_of_long_states(args) >> place.twin_bits, tile_threads, args.samples,
           States<Real>{args.states}, args.status, place, form, fold_bits, repeats);
  };
  const int above = args.qubits - tile_bits;
  if (above <= max_fold_bits) {
    generate(place_of_neighbours(args, square_bits), above, may_repeat);
    return 0;
  }
  const int on_chip = std::min(above, tile_bits - min_run_bits);
  const int fold_bits = above - on_chip <= max_fold_bits ? above - on_chip : 0;
  const int rest = args.qubits - fold_bits - on_chip;
  generate(place_for(args, square_bits, rest, on_chip), fold_bits, false);
  return rest;
}

template <class Real>
void transform_qubits(Stream& stream, const EncodeArgs& args, int square_bits, int first,
                      int count) {
  launch(transform_in_place<Real>, stream, tiles_of_long_states(args), tile_threads,
         States<Real>{args.states}, place_for(args, square_bits, first, count));
}

/// Transforms the qubits below `end` that a tile of neighbours does not hold.
template <class Real>
void transform_down_to_tile(Stream& stream, const EncodeArgs& args, int square_bits, int end) {
  while (end > tile_bits) {
    const int count = std::min(end - tile_bits, 2 * group_bits);
    end -= count;
    transform_qubits<Real>(stream, args, square_bits, end, count);
  }
}

/// Calls `encode(part, square_bits)`, in transposed squares where the layout gains by them.
template <class Real, class Encode>
void in_best_order(Stream& stream, const EncodeArgs& args, Encode encode) {
  // A tile of shorter states has rows enough to fill a column's sectors, if those start with it.
  const int max_direct =
      tile_bits - min_run_bits - (States<Real>{args.states}.has_ragged_columns() ? 1 : 0);
  if (is_column_major(args.states) && args.qubits > max_direct) {
    encode_in_squares<Real>(stream, args, encode);
  } else {
    encode(args, 0);
  }
}

}  // namespace qferry::hal::gpu
