// The phase of a layer of Z and ZZ rotations, from a row's values to a thread's 16 amplitudes.
#pragma once

#include "backends/common/rotations.hpp"
#include "backends/gpu/phase_passes.cuh"

namespace qferry::backend::gpu {

class LayerWeights {
 public:
  LayerWeights(const Layers& circuit, int qubits)
      : layers{circuit}, width{qubits * (qubits + 1) / 2}, qubits_{qubits} {}

  /// Fills weights[rows x width], each row's constant behind those, and the circle. Sets
  /// magnitudes[row] to the scale of one layer of Hadamard gates, or NaN for a bad row.
  template <class Real>
  __device__ __forceinline__ void read(const Matrix& samples, StatusWord status,
                                       std::int64_t first_row, int rows, int qubits,
                                       Turns<Real>* weights, Real* magnitudes,
                                       UnitCircle<Real>& circle) const {
    Turns<Real>* constants = weights + rows * width.divisor;
    magnitudes[thread_index()] = hadamard_scale<Real>(qubits);
    if (thread_index() < rows) constants[thread_index()] = 0;
    __syncthreads();
    read_half_angles(samples, status, first_row, rows, weights, magnitudes);
    circle.prepare();
    __syncthreads();

    // A rotation adds its angle times a XOR b, which is a + b - 2 a b.
#pragma unroll 1
    for (int i = thread_index(); i < rows * qubits; i += tile_threads) {
      const int row = qubits_.quotient(i);
      const int qubit = i - row * qubits;
      Turns<Real>* own = weights + row * width.divisor;
      Turns<Real> sum = own[qubit];
      for (int high = qubit + 1; high < qubits; ++high)
        sum += own[pair_column(qubit, high, qubits)];
      if (layers.angles.is_centred) atomicAdd(constants + row, 0 - sum);
      for (int low = 0; low < qubit; ++low) sum += own[pair_column(low, qubit, qubits)];
      own[qubit] = 2 * sum;
    }
    __syncthreads();
#pragma unroll 1
    for (int i = thread_index(); i < rows * width.divisor; i += tile_threads) {
      if (i - width.quotient(i) * width.divisor >= qubits) weights[i] = 0 - 4 * weights[i];
    }
    __syncthreads();
  }

  Layers layers;
  Divider width;

 private:
  template <class Real>
  __device__ __forceinline__ void read_half_angles(const Matrix& samples, StatusWord status,
                                                   std::int64_t first_row, int rows,
                                                   Turns<Real>* weights, Real* magnitudes) const {
    const int qubits = qubits_.divisor;
#pragma unroll 1
    for (int i = thread_index(); i < rows * width.divisor; i += tile_threads) {
      // Each qubit with itself, then with the next one round a ring, and so on: every pair once.
      const int row = width.quotient(i);
      const int gap = qubits_.quotient(i - row * width.divisor);
      const int first = i - row * width.divisor - gap * qubits;
      const bool wraps = first + gap >= qubits;
      const int low = wraps ? first + gap - qubits : first;
      const int high = wraps ? first : first + gap;

      const SampleRow values{samples, first_row + row};
      const double value = values(high);
      double angle = 0;
      if ((layers.partners[high] >> low & 1) != 0)
        angle = angle_of(layers.angles, value, values(low), gap > 0);
      if (!std::isfinite(value) || !std::isfinite(angle)) {
        reject_row(status, values.row, std::isfinite(value) ? Fault::overflow : fault_of(value),
                   magnitudes + row);
        angle = 0;
      }
      weights[row * width.divisor + (gap == 0 ? low : pair_column(low, high, qubits))] =
          to_turns<Real>(angle / 2);
    }
  }

  Divider qubits_;
};

/// A quadratic phase on the values of a thread that holds `Group`. It lives in registers, so it
/// outlasts the weights, which each deal overwrites.
template <class Real, int Group>
class GroupPhase {
 public:
  using Phase = Turns<Real>;

  /// `pairs` is laid out as an iqp row of `bits` qubits, the tile's lowest.
  __device__ GroupPhase(Phase constant, const Phase* linear, const Phase* pairs, int bits)
      : constant_{constant} {
    constexpr int first = Group * group_bits;
    const int set = HadamardTile<Real>::template index<Group>(0) & ((1 << bits) - 1);
    const auto pair = [&](int a, int b) {
      return pairs[a < b ? pair_column(a, b, bits) : pair_column(b, a, bits)];
    };
#pragma unroll
    for (int high = 0; high < group_bits; ++high) {
      if (first + high >= bits) break;
      terms_[high][high] = linear[first + high];
#pragma unroll
      for (int low = 0; low < high; ++low) terms_[high][low] = pair(first + low, first + high);
    }
#pragma unroll
    for (int bit = 0; bit < tile_bits; ++bit) {
      if (bit / group_bits == Group || (set >> bit & 1) == 0) continue;
      constant_ += linear[bit];
#pragma unroll
      for (int other = 0; other < bit; ++other) {
        if (other / group_bits != Group && (set >> other & 1) != 0) constant_ += pair(other, bit);
      }
#pragma unroll
      for (int held = 0; held < group_bits; ++held) terms_[held][held] += pair(first + held, bit);
    }
  }

  __device__ void apply(HadamardTile<Real>& tile, const UnitCircle<Real>& circle,
                        Real magnitude) const {
#pragma unroll
    for (int i = 0; i < group_size; ++i) {
      Phase phase = constant_;
#pragma unroll
      for (int high = 0; high < group_bits; ++high) {
#pragma unroll
        for (int low = 0; low <= high; ++low) {
          if ((i >> high & i >> low & 1) != 0) phase += terms_[high][low];
        }
      }
      tile.values[i] = tile.values[i] * (circle.at(phase) * magnitude);
    }
  }

 private:
  Phase constant_;
  Phase terms_[group_bits][group_bits] = {};  // the linear ones lie on the diagonal
};

}  // namespace qferry::backend::gpu
