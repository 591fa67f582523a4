// A quadratic phase that is applied to a tile again and again, between transforms.
#pragma once

#include "backends/gpu/encode/quadratic_phase.cuh"

namespace qferry::hal::gpu {

/// Columns that do not depend on the qubits, so that unrolled code needs no arithmetic for them.
struct TriangleColumns {
  __device__ constexpr int operator()(int low, int high) const {
    return high * (high + 1) / 2 + low;
  }
};

/// A quadratic phase on the values of a thread that holds `Group`. It lives in registers, so it
/// outlasts the weights, which each deal overwrites.
template <class Real, int Group>
class GroupPhase {
 public:
  using Phase = Turns<Real>;

  /// `weights` are those of the tile's lowest `bits` qubits, in TriangleColumns.
  __device__ GroupPhase(const Phase* weights, int bits) {
    constexpr int first = Group * group_bits;
    const int set = HadamardTile<Real>::template index<Group>(0) & ((1 << bits) - 1);
    const auto pair = [&](int a, int b) {
      return weights[a < b ? TriangleColumns{}(a, b) : TriangleColumns{}(b, a)];
    };
#pragma unroll
    for (int high = 0; high < group_bits; ++high) {
      if (first + high >= bits) break;
#pragma unroll
      for (int low = 0; low <= high; ++low) terms_[high][low] = pair(first + low, first + high);
    }
#pragma unroll
    for (int bit = 0; bit < tile_bits; ++bit) {
      if (bit / group_bits == Group || (set >> bit & 1) == 0) continue;
#pragma unroll
      for (int other = 0; other <= bit; ++other) {
        if (other / group_bits != Group && (set >> other & 1) != 0) constant_ += pair(other, bit);
      }
#pragma unroll
      for (int held = 0; held < group_bits; ++held) terms_[held][held] += pair(first + held, bit);
    }
  }

  __device__ void apply(HadamardTile<Real>& tile, const UnitCircle<Real>& circle,
                        Phase global) const {
#pragma unroll
    for (int i = 0; i < group_size; ++i) {
      Phase phase = global + constant_;
#pragma unroll
      for (int high = 0; high < group_bits; ++high) {
#pragma unroll
        for (int low = 0; low <= high; ++low) {
          if ((i >> high & i >> low & 1) != 0) phase += terms_[high][low];
        }
      }
      tile.values[i] = tile.values[i] * circle.at(phase);
    }
  }

 private:
  Phase constant_ = 0;
  Phase terms_[group_bits][group_bits] = {};  // the linear ones lie on the diagonal
};

}  // namespace qferry::hal::gpu
