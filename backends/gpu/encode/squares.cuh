// A kernel that works along one row at a time would scatter its accesses over column-major states.
// So it writes them with each square of rows and columns transposed, which gives it runs of
// neighbouring amplitudes, and one more pass turns the squares over in place.
#pragma once

#include <algorithm>

#include "backends/gpu/kernel_support.cuh"

namespace qferry::hal::gpu {

inline constexpr int min_square_bits = 2;
inline constexpr int square_threads = 256;

template <class Real>
constexpr int square_block_bits = 11 + Pack<Real>::bits;

/// The bits to flip in both a row and a column, to reach their mirror image in its square.
template <class Index>
__device__ __forceinline__ Index mirror_bits(Index row, Index col, int square_bits) {
  return (row ^ col) & ((Index{1} << square_bits) - 1);
}

/// A block takes 2^row_bits rows, and as many columns as it can hold.
template <class Real>
__global__ void __launch_bounds__(square_threads, vendor::tuned_blocks(2))
    turn_squares(States<Real> states, std::int64_t cols, int square_bits, int row_bits,
                 unsigned column_tiles) {
  constexpr int count = 1 << square_block_bits<Real>;
  // Each column has one spare place, against bank conflicts.
  QFERRY_SHARED(held, Complex<Real>[count + (count >> min_square_bits)]);
  const int col_step = (1 << row_bits) + 1;
  const std::int64_t first_row = std::int64_t{blockIdx.x % column_tiles} << row_bits;
  const std::int64_t first_col = std::int64_t{blockIdx.x / column_tiles}
                                 << (square_block_bits<Real> - row_bits);
  const int row = thread_index() & ((1 << row_bits) - 1);
  const int own_col = thread_index() >> row_bits;
  const int abreast = square_threads >> row_bits;
  const std::int64_t cols_left = first_row + row < states.rows ? cols - first_col : 0;
  const auto for_each_place = [&](auto use) {
    std::int64_t at = states.offset(first_row + row, first_col + own_col);
#pragma unroll
    for (int i = 0; i < count / square_threads; ++i, at += states.offset(0, abreast)) {
      if (own_col + i * abreast < cols_left) use(i, own_col + i * abreast, at);
    }
  };
  // Through registers, so that all the loads are in flight at once.
  Complex<Real> values[count / square_threads] = {};
  for_each_place([&](int i, int /*col*/, std::int64_t at) { values[i] = states.load(at); });
#pragma unroll
  for (int i = 0; i < count / square_threads; ++i)
    held[(own_col + i * abreast) * col_step + row] = values[i];
  __syncthreads();
  for_each_place([&](int /*i*/, int col, std::int64_t at) {
    const int mirror = mirror_bits(row, col, square_bits);
    states.store(at, held[(col ^ mirror) * col_step + (row ^ mirror)]);
  });
}

inline Matrix rows_of(Matrix matrix, std::int64_t first, std::int64_t count) {
  const auto element_bytes = static_cast<std::int64_t>(size_of(matrix.dtype));
  matrix.data = static_cast<std::byte*>(matrix.data) + first * matrix.row_stride * element_bytes;
  matrix.rows = count;
  return matrix;
}

/// Calls `encode(part, square_bits)` for runs of rows that are whole squares, the largest first.
template <class Real, class Encode>
void encode_in_squares(Stream& stream, const EncodeArgs& args, Encode encode) {
  for (std::int64_t first = 0, count = 0; first < args.states.rows; first += count) {
    const std::int64_t left = args.states.rows - first;
    int bits = std::min({square_block_bits<Real> / 2, args.qubits, bits_for(left + 1) - 1});
    if (bits < min_square_bits) bits = 0;
    count = left >> bits << bits;
    EncodeArgs part{rows_of(args.samples, first, count), rows_of(args.states, first, count),
                    args.qubits, args.status};
    part.status.first_row += first;
    encode(part, bits);
    if (bits == 0) continue;
    const int row_bits =
        std::min({square_block_bits<Real> - bits, bits_for(count), bits_for(square_threads)});
    const std::int64_t column_tiles = divide_up(count, 1 << row_bits);
    launch(turn_squares<Real>, stream,
           column_tiles * divide_up(args.states.cols, 1 << (square_block_bits<Real> - row_bits)),
           square_threads, States<Real>{part.states}, args.states.cols, bits, row_bits,
           static_cast<unsigned>(column_tiles));
  }
}

}  // namespace qferry::hal::gpu
