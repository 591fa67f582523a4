// Passes over states that are made of quadratic phases and Hadamard transforms. For a state longer
// than a tile the generating pass transforms the top qubits, and in-place passes do the rest.
// Generating is cheaper than a pass over memory, so a few top qubits beyond the tile are folded in
// by summing directly.
#pragma once

#include <algorithm>

#include "backends/gpu/encode/quadratic_phase.cuh"

namespace qferry::hal::gpu {

inline constexpr int max_fold_bits = 3;
inline constexpr int min_run_bits = 2;  // fewer neighbours would write parts of a memory sector
inline constexpr unsigned all_tile_bits = (1U << tile_bits) - 1;

/// Caps the registers so that one block's memory traffic can overlap another's arithmetic.
template <class Real>
constexpr int resident_blocks = std::min<int>(std::is_same_v<Real, float> ? 4 : 2,
                                              vendor::shared_limit /
                                                  (exchange_words * sizeof(ExchangeWord<Real>)));

/// Reports a row, and makes its magnitude NaN.
template <class Real>
__device__ __forceinline__ void reject_row(StatusWord status, std::int64_t row, Fault fault,
                                           Real* magnitude) {
  report(status, row, fault);
  // All ones is a NaN. Atomic, because several threads may find the same row bad.
  atomicOr(reinterpret_cast<Turns<Real>*>(magnitude), ~Turns<Real>{0});
}

/// Takes a tile whose threads hold the lowest group.
template <class Real>
__device__ __forceinline__ void transform_and_store(HadamardTile<Real>& tile,
                                                    const States<Real>& states,
                                                    const TilePlace& place, int count,
                                                    void* shared) {
  tile.template butterflies<0>(place.transformed);
  tile.template deal<0, 1>(shared);
  tile.template butterflies<1>(place.transformed);
  if (place.transformed >> (2 * group_bits) == 0)
    return tile.template store<1>(states, place, count);
  tile.template deal<1, 2>(shared);
  tile.template butterflies<2>(place.transformed);
  tile.template store<2>(states, place, count);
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

/// A long state's phase as seen from one tile, for each value of the folded qubits.
template <class Real>
struct TilePhases {
  Turns<Real> weights[tile_bits * (tile_bits + 1) / 2];  // only the pairs are used
  Turns<Real> linear[1 << max_fold_bits][tile_bits];
  Turns<Real> constant[1 << max_fold_bits];
};

template <class Real>
__device__ __forceinline__ void restrict_to_tile(const Turns<Real>* weights, const TilePlace& place,
                                                 int fold_bits, TilePhases<Real>& phases) {
  const int qubits = place.qubits;
  // Backwards, to give these to other threads than the sums below.
  const int slot = tile_threads - 1 - thread_index();
  if (const int low = slot / tile_bits, high = slot % tile_bits; low < high) {
    phases.weights[pair_column(low, high, tile_bits)] =
        weights[pair_column(place.qubit_of(low), place.qubit_of(high), qubits)];
  }

  const int kept_bits = qubits - fold_bits;
  const std::int64_t col = place.col_of(place.number(0));
  const std::int64_t kept = col & ((std::int64_t{1} << kept_bits) - 1);
  for (int i = thread_index(); i < qubits << fold_bits; i += tile_threads) {
    const int fold = i & ((1 << fold_bits) - 1);
    const int qubit = i >> fold_bits;
    const std::int64_t fixed = kept | std::int64_t{fold} << kept_bits;
    const int bit = qubit < place.run_bits ? qubit : qubit - place.shift + place.run_bits;
    const bool in_tile = qubit < place.run_bits || (qubit >= place.shift && qubit < kept_bits);
    if (!in_tile && (fixed >> qubit & 1) == 0) continue;

    Turns<Real> sum = weights[qubit];
    // A pair of two fixed qubits is counted at the higher one.
#pragma unroll 1
    for (std::uint64_t rest = in_tile ? fixed : fixed & ((1LL << qubit) - 1); rest != 0;
         rest &= rest - 1) {
      const int other = lowest_bit(rest);
      sum += weights[other < qubit ? pair_column(other, qubit, qubits)
                                   : pair_column(qubit, other, qubits)];
    }
    // The Hadamard sign of a folded qubit, where the tile's output has that bit too.
    if (qubit >= kept_bits && (col >> qubit & 1) != 0) sum += half_turn<Real>;
    if (in_tile) {
      phases.linear[fold][bit] = sum;
    } else {
      atomicAdd(&phases.constant[fold], sum);
    }
  }
}

/// `Weights` reads a row's weights, laid out as an iqp row, and its magnitude.
template <class Real, class Weights>
__global__ void __launch_bounds__(tile_threads, resident_blocks<Real>)
    generate_top_qubits(Matrix samples, States<Real> states, StatusWord status, TilePlace place,
                        Weights form, int fold_bits) {
  QFERRY_SHARED(shared, ExchangeWord<Real>[exchange_words]);
  QFERRY_SHARED(magnitudes, Real[tile_threads]);
  QFERRY_SHARED(circle, UnitCircle<Real>);
  QFERRY_SHARED(phases, TilePhases<Real>);
  auto* weights = reinterpret_cast<Turns<Real>*>(shared);

  if (thread_index() < 1 << fold_bits) phases.constant[thread_index()] = 0;
  form.read(samples, status, place.row_of(place.number(0)), 1, place.qubits, weights, magnitudes,
            circle);
  restrict_to_tile(weights, place, fold_bits, phases);
  __syncthreads();

  HadamardTile<Real> tile{};
  const QuadraticPhase<Real> phase{circle, phases.weights, tile_bits};

#pragma unroll 1
  for (int fold = 0; fold < 1 << fold_bits; ++fold) {
    phase.add_to(tile, magnitudes[0], phases.constant[fold], phases.linear[fold]);
  }
  phase.apply_lowest_pairs(tile);
  transform_and_store(tile, states, place, 1 << tile_bits, shared);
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

inline TilePlace place_of_short_states(const EncodeArgs& args, int square_bits) {
  return {args.states, args.qubits, square_bits, tile_bits, tile_bits, (1U << args.qubits) - 1};
}

inline std::int64_t tiles_of_long_states(const EncodeArgs& args) {
  return args.states.rows << (args.qubits - tile_bits);
}

/// Gives how many low qubits are left to transform: a tile's, or more.
template <class Real, class Weights>
int generate_top(Stream& stream, const EncodeArgs& args, int square_bits, const Weights& form) {
  const int above = args.qubits - tile_bits;
  const int on_chip = std::min(above, tile_bits - min_run_bits);
  const int fold_bits = above - on_chip <= max_fold_bits ? above - on_chip : 0;
  const int rest = args.qubits - fold_bits - on_chip;
  launch(generate_top_qubits<Real, Weights>, stream, tiles_of_long_states(args), tile_threads,
         args.samples, States<Real>{args.states}, args.status,
         place_for(args, square_bits, rest, on_chip), form, fold_bits);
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
  // Up to two groups of qubits, a wave's wide amplitudes fill whole sectors as they are.
  const bool scatters = sizeof(Real) == 4 || args.qubits > 2 * group_bits;
  if (is_column_major(args.states) && scatters) {
    encode_in_squares<Real>(stream, args, encode);
  } else {
    encode(args, 0);
  }
}

}  // namespace qferry::hal::gpu
