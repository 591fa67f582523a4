// The weights of the quadratic phase of a layer of Z and ZZ rotations, from a row's values.
#pragma once

#include "backends/common/encode/rotations.hpp"
#include "backends/gpu/encode/phase_passes.cuh"

namespace qferry::hal::gpu {

/// Up to here a tile has rows enough to give each thread of a wave one.
inline constexpr int short_row_qubits = few_rows_qubits - 1;

/// A rotation adds its angle times a XOR b, which is a + b - 2 a b.
class LayerWeights {
 public:
  LayerWeights(const Layers& circuit, int qubits)
      : layers{circuit},
        width{qubits * (qubits + 1) / 2},
        qubits_{qubits},
        lane_bits_{std::max(
            0, tile_bits - group_bits -
                   bits_for(qubits << std::clamp(tile_bits - qubits, 0, tile_bits - group_bits)))} {
  }

  /// A barrier must follow.
  template <class Real>
  __device__ __forceinline__ void stage(const Matrix& samples, const PhaseRows<Real>& rows) const {
    if (thread_index() < rows.count) {
      rows.magnitudes[thread_index()] = hadamard_scale<Real>(qubits_.divisor);
      rows.constants[thread_index()] = 0;
    }
    for_each_sample<tile_threads, 2>(
        samples, rows.first, rows.count, qubits_, [](int col) { return col; },
        [&](int row, int col, double value) { rows.values[row * qubits_.divisor + col] = value; });
  }

  /// Makes weights of staged values. A barrier must follow, and the whole block waits there: so all
  /// its threads share the work, in runs of lanes that take one qubit each.
  template <class Real>
  __device__ __forceinline__ void weigh(StatusWord status, const PhaseRows<Real>& rows) const {
    const int qubits = qubits_.divisor;
    const int lanes = 1 << lane_bits_;
    const int lane = thread_index() & (lanes - 1);
    const int count = rows.count * qubits;
    const int wave_start = (thread_index() & -vendor::wave_size) >> lane_bits_;
#pragma unroll 1
    for (int done = 0; done + wave_start < count; done += tile_threads >> lane_bits_) {
      const int item = done + (thread_index() >> lane_bits_);
      const bool exists = item < count;
      const int row = exists ? qubits_.quotient(item) : 0;
      const int qubit = exists ? item - row * qubits : 0;
      Share<Real> share;
      if (exists) share = share_of(status, rows, row, qubit, lane);

      const Turns<Real> linear = reduce_lanes<false>(share.linear, lanes, Sum{});
      if (exists && lane == 0 && qubit < rows.bits)
        rows.weights[row * width.divisor + qubit] = 2 * linear;
      if (rows.fixed == 0 && (!layers.angles.is_centred || rows.global_count == 0)) continue;
      const int abreast = rows.count == 1 ? vendor::wave_size : lanes;
      const Turns<Real> constant = reduce_lanes<false>(share.constant, abreast, Sum{});
      if ((thread_index() & (abreast - 1)) == 0 && constant != 0)
        atomicAdd(rows.constants + row, constant);
    }
  }

  /// Does both steps, with a thread a row. For rows of short_row_qubits or
  /// fewer, and none fixed. A barrier must follow.
  template <class Real>
  __device__ __forceinline__ void weigh_short_rows(const Matrix& samples, StatusWord status,
                                                   const PhaseRows<Real>& rows) const {
    const int qubits = qubits_.divisor;
    const int row = thread_index();
    if (row >= rows.count) return;
    double values[short_row_qubits] = {};
    visit_scalars(samples.dtype, samples.data, [&](const auto* data) {
      data += (rows.first + row) * samples.row_stride;
#pragma unroll
      for (int k = 0; k < short_row_qubits; ++k)
        values[k] = static_cast<double>(data[(k < qubits ? k : 0) * samples.col_stride]);
    });

    Turns<Real>* weights = rows.weights + row * width.divisor;
    Turns<Real> linear[short_row_qubits] = {};
    Turns<Real> sum = 0;
    rows.magnitudes[row] = hadamard_scale<Real>(qubits);
#pragma unroll
    for (int high = 0; high < short_row_qubits; ++high) {
      if (high >= qubits) continue;
      bool is_good = std::isfinite(values[high]);
#pragma unroll
      for (int low = 0; low <= high; ++low) {
        const Turns<Real> half = half_angle<Real>(values[high], values[low], low < high,
                                                  (layers.partners[high] >> low & 1) != 0, is_good);
        sum += half;
        linear[high] += half;
        if (low == high) continue;
        linear[low] += half;
        weights[pair_column(low, high, qubits)] = 0 - 4 * half;
      }
      if (!is_good) reject(status, rows, row, values[high]);
    }
#pragma unroll
    for (int k = 0; k < short_row_qubits; ++k) {
      if (k < qubits) weights[k] = 2 * linear[k];
    }
    rows.constants[row] = layers.angles.is_centred ? 0 - sum * rows.global_count : 0;
  }

  /// Does both steps, prepares the circle, and ends with a barrier.
  template <class Real>
  __device__ __forceinline__ void read(const Matrix& samples, StatusWord status,
                                       const PhaseRows<Real>& rows,
                                       UnitCircle<Real>& circle) const {
    stage(samples, rows);
    circle.prepare();
    __syncthreads();
    weigh(status, rows);
    __syncthreads();
  }

  Layers layers;
  Divider width;

 private:
  template <class Real>
  struct Share {
    Turns<Real> linear = 0;  // in half angles
    Turns<Real> constant = 0;
  };

  /// Zero if the circuit lacks the rotation, or if its angle is not finite, which clears `is_good`.
  template <class Real>
  __device__ __forceinline__ Turns<Real> half_angle(double first, double second, bool is_pair,
                                                    bool exists, bool& is_good) const {
    const double angle = exists ? angle_of(layers.angles, first, second, is_pair) : 0;
    is_good &= std::isfinite(angle);
    return to_turns<Real>(std::isfinite(angle) ? angle / 2 : 0);
  }

  template <class Real>
  __device__ static void reject(StatusWord status, const PhaseRows<Real>& rows, int row,
                                double value) {
    rows.reject(status, row, std::isfinite(value) ? Fault::overflow : fault_of(value));
  }

  /// Both qubits of a pair work out its angle, which costs less than a barrier.
  template <class Real>
  __device__ __forceinline__ Share<Real> share_of(StatusWord status, const PhaseRows<Real>& rows,
                                                  int row, int qubit, int lane) const {
    const double* values = rows.values + row * qubits_.divisor;
    const double value = values[qubit];
    const QubitMask partners = layers.partners[qubit];
    const bool is_set = (rows.fixed >> qubit & 1) != 0;
    const Turns<Real> global_count = layers.angles.is_centred ? rows.global_count : 0;
    Share<Real> share;
    bool is_good = std::isfinite(value);
#pragma unroll 1
    for (int other = lane; other < qubits_.divisor; other += 1 << lane_bits_) {
      const bool is_pair = other != qubit;
      const Turns<Real> half =
          half_angle<Real>(value, values[other], is_pair, (partners >> other & 1) != 0, is_good);
      const bool is_flipped = is_pair && (rows.fixed >> other & 1) != 0;
      share.linear += is_flipped ? 0 - half : half;
      if (other > qubit) continue;
      share.constant += half * ((is_set != is_flipped ? 2 : 0) - global_count);
      if (is_pair && qubit < rows.bits)
        rows.weights[row * width.divisor + pair_column(other, qubit, rows.bits)] = 0 - 4 * half;
    }
    if (!is_good) reject(status, rows, row, value);
    return share;
  }

  Divider qubits_;
  int lane_bits_;
};

}  // namespace qferry::hal::gpu
