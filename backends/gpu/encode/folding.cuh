// A tile of a long state can have the transform of the top few qubits from the start: each of its
// amplitudes is then a sum, with a term for each value of those qubits. That costs less than a pass
// over memory, and needs no other block's help.
#pragma once

#include "backends/gpu/encode/group_phase.cuh"
#include "backends/gpu/row_norm.cuh"

namespace qferry::hal::gpu {

inline constexpr int max_fold_bits = 4;

/// A long state's phase over a tile's qubits and then the folded ones.
template <class Real>
struct TilePhase {
  static constexpr int qubits = tile_bits + max_fold_bits;
  static_assert(qubits * qubits == tile_threads);

  /// From the weights of all qubits, of which those in `fixed` are 1. It adds to the constant, and
  /// a barrier must follow.
  __device__ __forceinline__ void take(const Turns<Real>* all, const TilePlace& place,
                                       int fold_bits, QubitMask fixed) {
    const int low = thread_index() % qubits;
    const int high = thread_index() / qubits;
    const auto qubit_of = [&](int bit) {
      return bit < tile_bits ? place.qubit_of(bit) : place.qubits - fold_bits + bit - tile_bits;
    };
    const auto weight = [&](int a, int b) { return all[weight_column(a, b, place.qubits)]; };
    const bool exists = high < tile_bits + fold_bits;
    Turns<Real> own = exists && low <= high ? weight(qubit_of(low), qubit_of(high)) : 0;
    if (fixed != 0) {
      Turns<Real> linear = 0;
      Turns<Real> pairs = 0;
#pragma unroll 1
      for (int a = low; a < place.qubits; a += qubits) {
        if ((fixed >> a & 1) == 0) continue;
        if (exists) linear += weight(a, qubit_of(high));
#pragma unroll 1
        for (int b = high; b <= a; b += qubits) pairs += (fixed >> b & 1) != 0 ? weight(b, a) : 0;
      }
      linear = reduce_lanes<false>(linear, qubits, Sum{});
      pairs = reduce_lanes<false>(pairs, qubits, Sum{});
      if (low == high) own += linear;
      if (low == 0 && pairs != 0) atomicAdd(&constant, pairs);
    }
    if (low <= high) weights[weight_column(low, high, qubits)] = own;
  }

  [[nodiscard]] __device__ Turns<Real> weight(int low, int high) const {
    return weights[weight_column(low, high, qubits)];
  }

  Turns<Real> weights[qubits * (qubits + 1) / 2];
  Turns<Real> constant;
};

/// Apart from the tile's own phase, a term is a product of one factor for each of the tile's bits.
/// With six bits to each side, the sums are the product of two small matrices, of which a thread
/// takes four rows and four columns.
template <class Real>
class FoldedSums {
 public:
  /// `folded` has the values of those qubits in this tile. A barrier must follow.
  __device__ __forceinline__ void prepare(const TilePhase<Real>& phase,
                                          const UnitCircle<Real>& circle, int fold_bits, int folded,
                                          Real magnitude) {
    const int place = thread_index() % (2 * side_size);
    const int side = place / side_size;
    const int group = place / Pack<Real>::size % group_size;
    const int held = place % side_size / (group_size * Pack<Real>::size) * Pack<Real>::size +
                     place % Pack<Real>::size;
    Turns<Real> terms[max_fold_bits][max_fold_bits] = {};
    const auto add_pairs = [&](int first, int count, int set) {
#pragma unroll
      for (int i = 0; i < count * max_fold_bits; ++i) {
        const int k = i % max_fold_bits;
        const int bit = i / max_fold_bits;
        if ((set >> bit & 1) != 0) terms[k][k] += phase.weight(first + bit, tile_bits + k);
      }
    };
    if (side == 0) {
#pragma unroll
      for (int high = 0; high < max_fold_bits; ++high) {
#pragma unroll
        for (int low = 0; low <= high; ++low)
          terms[high][low] = phase.weight(tile_bits + low, tile_bits + high);
        if ((folded >> high & 1) != 0) terms[high][high] += half_turn<Real>;  // Hadamard's sign
      }
      add_pairs(0, 2, held);
      add_pairs(group_bits, group_bits, group);
    } else {
      add_pairs(2, 2, held);
      add_pairs(2 * group_bits, group_bits, group);
    }

#pragma unroll
    for (int even = 0; even < 1 << max_fold_bits; even += 2) {
      if (even >> fold_bits != 0) break;
      const int term = even | (thread_index() / (2 * side_size) & 1);
      auto* factors = reinterpret_cast<Complex<Real>*>(factors_[term]);
      factors[place] = circle.at(quadratic_sum(terms, term)) * (side == 0 ? magnitude : 1);
    }
  }

  /// For threads that hold the lowest group. Twins differ in the lowest folded qubit, so they are
  /// the sum and the difference of the even terms and the odd ones.
  template <int Count>
  __device__ __forceinline__ void fill(HadamardTile<Real> (&tiles)[Count], int fold_bits) const {
#pragma unroll
    for (HadamardTile<Real>& tile : tiles) tile = {};
#pragma unroll 1
    for (int term = 0; term < 1 << fold_bits; term += 2) {
      add(tiles[0], term);
      add(tiles[Count - 1], term + 1);
    }
    if constexpr (Count == 2) {
#pragma unroll
      for (int i = 0; i < group_size; ++i) butterfly(tiles[0].values[i], tiles[1].values[i]);
    }
  }

 private:
  static constexpr int side_size = 1 << tile_bits / 2;
  static constexpr int packs = 4 / Pack<Real>::size;

  __device__ __forceinline__ void add(HadamardTile<Real>& tile, int term) const {
    const int groups[2] = {thread_index() % group_size, thread_index() / group_size};
    Pack<Real> own[2][packs];
#pragma unroll
    for (int i = 0; i < 2 * packs; ++i)
      own[i / packs][i % packs] = factors_[term][i / packs][i % packs][groups[i / packs]];
    const auto factor = [&](int side, int i) {
      return own[side][i / Pack<Real>::size].amplitude[i % Pack<Real>::size];
    };
#pragma unroll
    for (int i = 0; i < group_size; ++i)
      tile.values[i] = plus_product(tile.values[i], factor(0, i % 4), factor(1, i / 4));
  }

  Pack<Real> factors_[1 << max_fold_bits][2][packs][group_size];
};

}  // namespace qferry::hal::gpu
