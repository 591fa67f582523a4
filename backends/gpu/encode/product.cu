// A block writes one tile: several short states, or part of a long one. It works out each qubit's
// state, multiplies those into a table for the low bits and one for the high bits, and then spends
// one multiplication an amplitude.
#include <algorithm>

#include "backends/common/encode/product_maps.hpp"
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/kernels.hpp"
#include "core/hal/encode.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int threads = 256;
constexpr int table_bytes = 26 * 1024;  // small enough for a full multiprocessor of blocks

template <class Real>
constexpr int table_entries = table_bytes / sizeof(Complex<Real>);

struct Tiling {
  Divider qubits;
  int low_bits;
  int high_bits;  // the qubits above low_bits + high_bits are fixed within a tile
  int rows;
  int row_bits = 0;  // of column tiles
};

template <class Real>
Tiling choose_tiling(int qubits) {
  // 16 KiB keeps the most stores in flight, but short states need 32 to occupy every thread.
  const int tile_bits = (qubits < 8 ? 11 : 10) + Pack<Real>::bits;
  const int bits = std::min(qubits, tile_bits);
  const int low_bits = (bits + 1) / 2;
  const int entries_per_row = 2 * qubits + (1 << low_bits) + (1 << (bits - low_bits));
  int rows = 1 << (tile_bits - bits);
  while (rows * entries_per_row > table_entries<Real>) rows /= 2;
  return {Divider{qubits}, low_bits, bits - low_bits, rows};
}

/// Amplitudes 2 x `index` and the next, in the product of `count` qubits.
/// They share all factors but one.
template <class Real>
__device__ __forceinline__ Qubit<Real> neighbours(const Qubit<Real>* qubit, int count,
                                                  std::int64_t index) {
  Qubit<Real> pair = *qubit;
#pragma unroll 1
  for (const Qubit<Real>* end = qubit + count; ++qubit != end; index >>= 1) {
    const Complex<Real> factor = qubit->amplitude[index & 1];
    pair = {{pair.amplitude[0] * factor, pair.amplitude[1] * factor}};
  }
  return pair;
}

/// Fills each row's table with the 2^bits amplitudes, in the product of `count` of its qubits,
/// whose higher bits are `fixed`.
template <class Real>
__device__ __forceinline__ void fill_tables(Complex<Real>* tables, int rows, int bits, int thread,
                                            const Qubit<Real>* qubits, int row_step, int count,
                                            std::int64_t fixed) {
  const int pair_bits = bits - 1;
#pragma unroll 1
  for (int i = thread; i < rows << pair_bits; i += threads) {
    reinterpret_cast<Qubit<Real>*>(tables)[i] =
        neighbours(qubits + (i >> pair_bits) * row_step, count,
                   fixed << pair_bits | (i & ((1 << pair_bits) - 1)));
  }
}

/// Calls `keep(row, qubit, state)` for each qubit of `rows` rows, spread over the block.
template <class Real, class Map, class Keep>
__device__ __forceinline__ void read_qubits(const Matrix& samples, StatusWord status, Map map,
                                            std::int64_t first_row, int rows, Divider qubits,
                                            Keep keep) {
  for_each_sample<threads, 2>(
      samples, first_row, rows, qubits, [=](int qubit) { return column_of_qubit(map, qubit); },
      [&](int row, int qubit, double value) {
        keep(row, qubit,
             qubit_state<Real>(map, value, qubit, qubits.divisor, UnitAt{},
                               [&](Fault fault) { report(status, first_row + row, fault); }));
      });
}

/// Multiplies out each row's two tables, into the states from `origin` on.
template <int Threads, class Real>
__device__ __forceinline__ void store_tile(const States<Real>& states, std::int64_t origin,
                                           int rows, const Tiling& tiling, const Complex<Real>* low,
                                           const Complex<Real>* high) {
  const int low_bits = tiling.low_bits;
  const int tile_bits = low_bits + tiling.high_bits;
  const auto for_each_pack = [&](auto store) {
#pragma unroll 1
    for (int i = thread_index() * Pack<Real>::size; i < rows << tile_bits;
         i += Threads * Pack<Real>::size) {
      Pack<Real> pack = *reinterpret_cast<const Pack<Real>*>(
          low + (i >> tile_bits << low_bits | (i & ((1 << low_bits) - 1))));
      const Complex<Real> factor = high[i >> low_bits];
#pragma unroll
      for (Complex<Real>& amplitude : pack.amplitude) amplitude = amplitude * factor;
      store(i, pack);
    }
  };
  if (states.dense) {
    auto* tile = reinterpret_cast<Complex<Real>*>(states.data) + origin;
    for_each_pack([=](int i, Pack<Real> pack) { *reinterpret_cast<Pack<Real>*>(tile + i) = pack; });
  } else {
    for_each_pack([&](int i, Pack<Real> pack) {
      states.store(origin + states.offset(i >> tile_bits, i & ((1 << tile_bits) - 1)), pack);
    });
  }
}

template <class Real, class Map>
__global__ void __launch_bounds__(threads)
    write_products(Matrix samples, States<Real> states, StatusWord status, Map map, Tiling tiling) {
  QFERRY_SHARED(shared, Qubit<Real>[table_entries<Real> / 2]);
  const int qubits = tiling.qubits.divisor;
  const int low_bits = tiling.low_bits;
  const int high_bits = tiling.high_bits;
  const int tile_bits = low_bits + high_bits;
  auto* low = reinterpret_cast<Complex<Real>*>(shared + tiling.rows * qubits);
  Complex<Real>* high = low + (tiling.rows << low_bits);

  const std::int64_t group = block_index() >> (qubits - tile_bits);
  const std::int64_t fixed_bits = block_index() - (group << (qubits - tile_bits));
  const std::int64_t first_row = group * tiling.rows;
  const int rows = states.rows_from(first_row, tiling.rows);

  read_qubits<Real>(
      samples, status, map, first_row, rows, tiling.qubits,
      [&](int row, int qubit, Qubit<Real> state) { shared[row * qubits + qubit] = state; });
  __syncthreads();

  fill_tables(low, rows, low_bits, thread_index(), shared, qubits, low_bits, 0);
  if (high_bits > 0) {
    // From the last thread down, so that a long state's two tables are built side by side.
    fill_tables(high, rows, high_bits, threads - 1 - thread_index(), shared + low_bits, qubits,
                qubits - low_bits, fixed_bits);
  } else {
#pragma unroll 1
    for (int i = thread_index(); i < rows; i += threads) high[i] = {1, 0};
  }
  __syncthreads();

  store_tile<threads>(states, states.offset(first_row, fixed_bits << tile_bits), rows, tiling, low,
                      high);
}

constexpr int short_qubits = 4;
constexpr int short_threads = 128;

/// A short state is too little work to share, so a thread makes both of a row's tables. Each is of
/// one qubit or two.
template <class Real, class Map>
__global__ void __launch_bounds__(short_threads)
    write_short_products(Matrix samples, States<Real> states, StatusWord status, Map map,
                         Tiling tiling) {
  QFERRY_SHARED(low, Qubit<Real>[2 * short_threads]);
  QFERRY_SHARED(high, Qubit<Real>[2 * short_threads]);
  const int qubits = tiling.qubits.divisor;
  const std::int64_t first_row = block_index() * short_threads;
  const int rows = states.rows_from(first_row, short_threads);
  if (thread_index() < rows) {
    const std::int64_t row = first_row + thread_index();
    double values[short_qubits] = {};
    visit_scalars(samples.dtype, samples.data, [&](const auto* data) {
      data += row * samples.row_stride;
      const auto read = [&](int k) {
        return static_cast<double>(data[column_of_qubit(map, k) * samples.col_stride]);
      };
      values[0] = read(0);
      values[1] = read(tiling.low_bits - 1);
      values[2] = read(tiling.low_bits);
      values[3] = read(qubits - 1);
    });
    const auto fill = [&](Qubit<Real>* tables, int first, int count, double lower, double upper) {
      const auto state_of = [&](int k, double value) {
        return qubit_state<Real>(map, value, k, qubits, UnitAt{},
                                 [&](Fault fault) { report(status, row, fault); });
      };
      const Qubit<Real> pair = state_of(first, lower);
      if (count == 1) {
        tables[thread_index()] = pair;
        return;
      }
      const Qubit<Real> next = state_of(first + 1, upper);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        tables[2 * thread_index() + i] = {
            {pair.amplitude[0] * next.amplitude[i], pair.amplitude[1] * next.amplitude[i]}};
      }
    };
    fill(low, 0, tiling.low_bits, values[0], values[1]);
    fill(high, tiling.low_bits, tiling.high_bits, values[2], values[3]);
  }
  __syncthreads();
  store_tile<short_threads>(states, states.offset(first_row, 0), rows, tiling,
                            reinterpret_cast<const Complex<Real>*>(low),
                            reinterpret_cast<const Complex<Real>*>(high));
}

/// For column-major states. The low bits are those of any other layout, which keeps a row's bits.
template <class Real>
Tiling choose_column_tiles(int qubits, std::int64_t batch, int halo) {
  Tiling tiling = choose_tiling<Real>(qubits);
  constexpr int max_high_bits = 5;
  tiling.high_bits = std::min(qubits - tiling.low_bits, max_high_bits);
  int busy_rows = std::max(2 * States<Real>::line_size, std::min(threads, 4096 >> qubits));
  busy_rows = std::max(busy_rows, threads >> tiling.low_bits);
  tiling.rows = 1 << bits_for(std::min<std::int64_t>(batch, busy_rows));
  while ((tiling.rows + halo) * (2 * qubits + (1 << tiling.high_bits)) > table_entries<Real>)
    tiling.rows /= 2;
  tiling.row_bits = bits_for(tiling.rows);
  return tiling;
}

/// One amplitude, with the bits that `neighbours` gives it, of qubits that lie `step` apart.
template <class Real>
__device__ __forceinline__ Complex<Real> amplitude_of(const Qubit<Real>* qubit, int step, int count,
                                                      std::int64_t index) {
  if (count == 0) return {1, 0};
  Complex<Real> product = qubit->amplitude[index & 1];
#pragma unroll 1
  while (--count > 0) product = product * (qubit += step)->amplitude[(index >>= 1) & 1];
  return product;
}

/// Neighbouring threads take neighbouring rows, and neighbouring blocks too. A thread works out its
/// own low amplitudes, and runs through the table of high ones. In each column the tile moves up
/// to the start of a line, into a halo of the rows before it.
template <class Real, class Map>
__global__ void __launch_bounds__(threads)
    write_product_column_tiles(Matrix samples, States<Real> states, StatusWord status, Map map,
                               Tiling tiling, unsigned column_tiles, int halo) {
  QFERRY_SHARED(shared, Qubit<Real>[table_entries<Real> / 2]);
  const int qubits = tiling.qubits.divisor;
  const int low_bits = tiling.low_bits;
  const std::int64_t column_tile_row = std::int64_t{blockIdx.x % column_tiles} * tiling.rows;
  const int above = column_tile_row < halo ? static_cast<int>(column_tile_row) : halo;
  const std::int64_t first_row = column_tile_row - above;
  const std::int64_t first_high = std::int64_t{blockIdx.x / column_tiles} << tiling.high_bits;
  const int rows = states.rows_from(first_row, above + tiling.rows);
  if (rows <= 0) return;
  read_qubits<Real>(
      samples, status, map, first_row, rows, tiling.qubits,
      [&](int row, int qubit, Qubit<Real> state) { shared[qubit * rows + row] = state; });
  __syncthreads();

  auto* high = reinterpret_cast<Complex<Real>*>(shared + qubits * rows);
  const Divider by_rows{rows};
#pragma unroll 1
  for (int i = thread_index(); i < rows << tiling.high_bits; i += threads) {
    high[i] = amplitude_of(shared + low_bits * rows + by_rows.remainder(i), rows, qubits - low_bits,
                           first_high + by_rows.quotient(i));
  }
  __syncthreads();

  const int row_bits = tiling.row_bits;
#pragma unroll 1
  for (int col = thread_index() >> row_bits; col < 1 << low_bits; col += threads >> row_bits) {
    const int row = above + (thread_index() & (tiling.rows - 1)) - states.lead_of_column(col);
    if (row < 0 || row >= rows) continue;
    const Complex<Real> low = amplitude_of(shared + row, rows, low_bits, col);
    std::int64_t at = states.offset(first_row + row, (first_high << low_bits) + col);
#pragma unroll 2
    for (int j = 0; j < 1 << tiling.high_bits; ++j, at += states.offset(0, 1 << low_bits)) {
      states.store(at, low * high[j * rows + row]);
    }
  }
}

template <class Real, class Map>
void encode_products(Stream& stream, const EncodeArgs& args, Map map) {
  const States<Real> states{args.states};
  const auto blocks = [&](std::int64_t groups, const Tiling& tiling) {
    return groups << (args.qubits - tiling.low_bits - tiling.high_bits);
  };
  if (is_column_major(args.states)) {
    const int halo = states.has_ragged_columns() ? States<Real>::line_size - 1 : 0;
    const Tiling tiling = choose_column_tiles<Real>(args.qubits, states.rows, halo);
    const std::int64_t column_tiles = divide_up(states.rows + halo, tiling.rows);
    launch(write_product_column_tiles<Real, Map>, stream, blocks(column_tiles, tiling), threads,
           args.samples, states, args.status, map, tiling, static_cast<unsigned>(column_tiles),
           halo);
  } else if (args.qubits > 1 && args.qubits <= short_qubits) {
    launch(write_short_products<Real, Map>, stream, divide_up(states.rows, short_threads),
           short_threads, args.samples, states, args.status, map, choose_tiling<Real>(args.qubits));
  } else {
    const Tiling tiling = choose_tiling<Real>(args.qubits);
    launch(write_products<Real, Map>, stream, blocks(divide_up(states.rows, tiling.rows), tiling),
           threads, args.samples, states, args.status, map, tiling);
  }
}

void product(Stream& stream, const EncodeProduct& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    visit_map(args.map, [&](auto known) { encode_products<Real>(stream, args, known); });
  });
}

const Registration product_kernels{product};

}  // namespace

}  // namespace qferry::hal::gpu
