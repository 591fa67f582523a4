// A block that holds one tile of a long state, or several short states, with a few amplitudes a
// thread.
#pragma once

#include <algorithm>

#include "backends/gpu/row_norm.cuh"

namespace qferry::hal::gpu {

inline constexpr int lane_block_bits = 8;
inline constexpr int lane_threads = 1 << lane_block_bits;

/// Neighbouring threads, a tile's lanes, take its lowest bits. Each holds the values of the rest.
struct RowLanes {
  RowLanes(std::int64_t batch, int state_qubits, int max_tile_bits, int max_held_bits,
           int min_lane_bits)
      : rows{batch},
        qubits{state_qubits},
        bits{std::min(qubits, max_tile_bits)},
        lane_bits{std::max(bits - max_held_bits, std::min(bits, min_lane_bits))} {}

  [[nodiscard]] std::int64_t blocks() const {
    return divide_up(rows << (qubits - bits), lane_threads >> lane_bits);
  }

  [[nodiscard]] __device__ int lanes() const { return 1 << lane_bits; }
  [[nodiscard]] __device__ int lane() const { return thread_index() & (lanes() - 1); }
  [[nodiscard]] __device__ int held() const { return 1 << (bits - lane_bits); }
  /// The place in the tile of the thread's value `i`.
  [[nodiscard]] __device__ int index(int i) const { return i << lane_bits | lane(); }

  [[nodiscard]] __device__ int tile_in_block() const { return thread_index() >> lane_bits; }
  /// Counted through all the rows.
  [[nodiscard]] __device__ std::int64_t tile() const {
    return (block_index() << (lane_block_bits - lane_bits)) + tile_in_block();
  }
  [[nodiscard]] __device__ std::int64_t row() const { return tile() >> (qubits - bits); }
  [[nodiscard]] __device__ std::int64_t tile_in_row() const {
    return tile() - (row() << (qubits - bits));
  }
  [[nodiscard]] __device__ bool exists() const { return row() < rows; }

  std::int64_t rows;
  int qubits;
  int bits;
  int lane_bits;
};

/// Gives each lane the sums over its tile's lanes. The whole block must call it, with a barrier
/// between two calls.
template <class T, int Count>
__device__ __forceinline__ void sum_over_lanes(T (&values)[Count], int lanes) {
#pragma unroll
  for (T& value : values) value = reduce_lanes<false>(value, lanes, Sum{});
  if (lanes <= vendor::wave_size) return;

  QFERRY_SHARED(of_wave, T[Count][lane_threads / vendor::wave_size]);
  if (thread_index() % vendor::wave_size == 0) {
#pragma unroll
    for (int i = 0; i < Count; ++i) of_wave[i][thread_index() / vendor::wave_size] = values[i];
  }
  __syncthreads();
  const int waves = lanes / vendor::wave_size;
  const int wave = (thread_index() & -lanes) / vendor::wave_size + (thread_index() & (waves - 1));
#pragma unroll
  for (int i = 0; i < Count; ++i) values[i] = reduce_lanes<false>(of_wave[i][wave], waves, Sum{});
}

}  // namespace qferry::hal::gpu
