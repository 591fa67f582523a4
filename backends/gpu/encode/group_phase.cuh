// A phase that is quadratic in the index bits. Its weights lie as in a row of iqp's samples.
#pragma once

#include "backends/gpu/encode/unit_circle.cuh"

namespace qferry::hal::gpu {

/// The column of two qubits' weight, or of one qubit's if they are the same.
__device__ __forceinline__ int weight_column(int first, int second, int qubits) {
  return first == second ? first : pair_column(min(first, second), max(first, second), qubits);
}

/// Of the bits that are set in `index`. The linear terms lie on the diagonal.
template <class Phase, int Bits>
__device__ __forceinline__ Phase quadratic_sum(const Phase (&terms)[Bits][Bits], int index) {
  Phase sum = 0;
#pragma unroll
  for (int high = 0; high < Bits; ++high) {
#pragma unroll
    for (int low = 0; low <= high; ++low) {
      if ((index >> high & index >> low & 1) != 0) sum += terms[high][low];
    }
  }
  return sum;
}

/// Such a phase on the values of a thread that holds `Group`. It lives in registers, so it outlasts
/// the weights, which a deal may overwrite.
template <class Real, int Group>
class GroupPhase {
 public:
  using Phase = Turns<Real>;

  /// The lowest of the weights' `qubits` are the tile's, and any beyond those are left out.
  __device__ GroupPhase(const Phase* weights, int qubits) {
    const int set = HadamardTile<Real>::template index<Group>(0);
    const auto is_held = [](int bit) { return bit / group_bits == Group; };
    const auto counts = [&](int bit) { return is_held(bit) || (set >> bit & 1) != 0; };
#pragma unroll
    for (int high = 0; high < tile_bits; ++high) {
      if (high >= qubits || !counts(high)) continue;  // clang unrolls no loop that breaks
#pragma unroll
      for (int low = 0; low <= high; ++low) {
        const int row = (is_held(high) ? high : low) % group_bits;
        const int col = (is_held(low) ? low : high) % group_bits;
        Phase& sum = is_held(high) || is_held(low) ? terms_[row][col] : constant_;
        if (counts(low)) sum += weights[weight_column(low, high, qubits)];
      }
    }
  }

  __device__ void fill(HadamardTile<Real>& tile, const UnitCircle<Real>& circle, Phase global,
                       Real magnitude) const {
    if constexpr (sizeof(Real) == 8) {
      // A product costs a third of a sine and a cosine.
      tile.values[0] = circle.at(global + constant_) * magnitude;
#pragma unroll
      for (int high = 0; high < group_bits; ++high) {
        // First what this bit adds to the phase of each lower value, and then their products.
        const int upper = 1 << high;
        tile.values[upper] = circle.at(terms_[high][high]);
#pragma unroll
        for (int low = 0; low < group_bits; ++low) {
          if (low >= high) continue;
          const Complex<Real> pair = circle.at(terms_[high][low]);
#pragma unroll
          for (int i = 0; i < group_size; ++i) {
            if (i >> low == 0) tile.values[upper | 1 << low | i] = tile.values[upper | i] * pair;
          }
        }
#pragma unroll
        for (int i = 0; i < group_size; ++i) {
          if (i < upper) tile.values[upper | i] = tile.values[upper | i] * tile.values[i];
        }
      }
    } else {
#pragma unroll
      for (int i = 0; i < group_size; ++i) tile.values[i] = circle.at(global + at(i)) * magnitude;
    }
  }

  __device__ void apply(HadamardTile<Real>& tile, const UnitCircle<Real>& circle,
                        Phase global) const {
#pragma unroll
    for (int i = 0; i < group_size; ++i)
      tile.values[i] = tile.values[i] * circle.at(global + at(i));
  }

  template <int Count>
  __device__ void apply(HadamardTile<Real> (&tiles)[Count], const UnitCircle<Real>& circle,
                        Phase global) const {
#pragma unroll
    for (int i = 0; i < group_size; ++i) {
      const Complex<Real> factor = circle.at(global + at(i));
#pragma unroll
      for (HadamardTile<Real>& tile : tiles) tile.values[i] = tile.values[i] * factor;
    }
  }

  /// Sets a qubit beyond the tile's, which was 0.
  __device__ void set(const Phase* weights, int qubits, int qubit) {
    const int own = HadamardTile<Real>::template index<Group>(0);
    constant_ += weights[qubit];
#pragma unroll
    for (int bit = 0; bit < tile_bits; ++bit) {
      const Phase weight = weights[pair_column(bit, qubit, qubits)];
      if (bit / group_bits == Group) terms_[bit % group_bits][bit % group_bits] += weight;
      if ((own >> bit & 1) != 0) constant_ += weight;
    }
  }

 private:
  [[nodiscard]] __device__ Phase at(int i) const { return constant_ + quadratic_sum(terms_, i); }

  Phase constant_ = 0;
  Phase terms_[group_bits][group_bits] = {};
};

/// What a block makes of each of its rows: the phase over the lowest `bits` qubits, while the
/// others have the values in `fixed`.
template <class Real>
struct PhaseRows {
  std::int64_t first;
  int count;
  int bits;
  QubitMask fixed;
  /// How many times the constant takes the global phase.
  unsigned global_count;
  double* values;
  Turns<Real>* weights;
  Turns<Real>* constants;
  /// The scale of the Hadamard gates, or NaN for a bad row.
  Real* magnitudes;

  __device__ void reject(StatusWord status, int row, Fault fault) const {
    report(status, first + row, fault);
    // All ones is a NaN. Atomic, because several threads may find the same row bad.
    atomicOr(reinterpret_cast<Turns<Real>*>(magnitudes + row), ~Turns<Real>{0});
  }
};

}  // namespace qferry::hal::gpu
