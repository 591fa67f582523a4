// The Walsh-Hadamard transform of 4,096 amplitudes, which a block holds in registers. A tile's
// index has three groups of four bits. A thread holds the 16 values that differ in one group and
// does their butterflies; shared memory then deals the tile out again for the next group.
#pragma once

#include "backends/gpu/encode/squares.cuh"

namespace qferry::hal::gpu {

inline constexpr int group_bits = 4;
inline constexpr int group_size = 1 << group_bits;
inline constexpr int tile_bits = 3 * group_bits;
inline constexpr int tile_threads = 1 << (tile_bits - group_bits);

/// One word of padding in 16 keeps all three dealings free of bank conflicts.
inline constexpr int exchange_words = (group_size + 1) * tile_threads;

/// What a value is exchanged as: complex64 whole, if that leaves room for four blocks, and anything
/// else one part at a time.
template <class Real>
using ExchangeWord =
    std::conditional_t<sizeof(Real) == 4 && 4 * 8 * exchange_words <= vendor::shared_limit,
                       Complex<Real>, Real>;

/// Where a tile lies among the states, whose amplitudes are numbered as if all rows were one.
/// Tile bits below `run_bits` are that number's lowest; the others start at its bit `shift`.
struct TilePlace {
  int qubits;
  int row_bits;  // the qubits, but at least one group: a thread never holds two states
  int run_bits;
  int shift;
  int square_bits;                // of the transposed squares in which the states are written
  unsigned transformed;           // a mask of tile bits
  std::int64_t steps[tile_bits];  // the distance in memory that each tile bit stands for

  TilePlace(const Matrix& states, int state_qubits, int square, int run, int first_bit,
            unsigned mask)
      : qubits{state_qubits},
        row_bits{qubits < group_bits ? group_bits : qubits},
        run_bits{run},
        shift{first_bit},
        square_bits{square},
        transformed{mask},
        steps{} {
    for (int bit = 0; bit < tile_bits; ++bit) {
      const int at = bit < run_bits ? bit : bit - run_bits + shift;
      const int power = at < row_bits ? at : at - row_bits;
      const bool along_row = (at < row_bits) != (power < square_bits);
      // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): a tile never starts below bit 0
      steps[bit] = (along_row ? states.col_stride : states.row_stride) * (std::int64_t{1} << power);
    }
  }

  [[nodiscard]] __device__ int qubit_of(int bit) const {
    return bit < run_bits ? bit : bit - run_bits + shift;
  }

  /// The number of this block's amplitude `index`.
  [[nodiscard]] __device__ std::int64_t number(int index) const {
    const int gap_bits = shift - run_bits;
    const std::int64_t above = block_index() >> gap_bits;
    const std::int64_t between = block_index() - (above << gap_bits);
    return (above << (tile_bits - run_bits) | index >> run_bits) << shift | between << run_bits |
           (index & ((1 << run_bits) - 1));
  }
  [[nodiscard]] __device__ std::int64_t row_of(std::int64_t number) const {
    return number >> row_bits;
  }
  [[nodiscard]] __device__ std::int64_t col_of(std::int64_t number) const {
    return number & ((std::int64_t{1} << row_bits) - 1);
  }
};

template <class Real>
struct HadamardTile {
  Complex<Real> values[group_size];

  /// The tile index of values[i] while threads hold `Group`.
  template <int Group>
  __device__ static int index(int i) {
    constexpr int low_bits = Group * group_bits;
    const int above = thread_index() >> low_bits;
    return ((above << group_bits) + i) * (1 << low_bits) + (thread_index() - (above << low_bits));
  }

  template <int Group>
  __device__ void butterflies(unsigned transformed) {
#pragma unroll
    for (int bit = 0; bit < group_bits; ++bit) {
      if ((transformed >> (Group * group_bits + bit) & 1) == 0) continue;
#pragma unroll
      for (int i = 0; i < group_size; ++i) {
        if ((i >> bit & 1) != 0) continue;
        // (a + b) - 2 b needs no third register, so the branch above costs no moves.
        Complex<Real>& low = values[i];
        Complex<Real>& high = values[i | 1 << bit];
        low = low + high;
        high = {std::fma(Real{-2}, high.re, low.re), std::fma(Real{-2}, high.im, low.im)};
      }
    }
  }

  /// No other wave may still be using `shared`, except in a deal between the lower two groups, or
  /// from the top one. The first stays within each wave, so waves drift apart and hide each other's
  /// latency.
  template <int From, int To>
  __device__ void deal(void* shared) {
    static_assert(From < 2 || To == 0, "each wave must end by reading its own part of the tile");
    const auto re = [](Complex<Real>& value) -> Real& { return value.re; };
    const auto im = [](Complex<Real>& value) -> Real& { return value.im; };
    if constexpr (From == 2) {
      __syncthreads();  // the others start by writing their own wave's part alone
    } else {
      vendor::sync_wave();
    }
    if constexpr (std::is_same_v<ExchangeWord<Real>, Complex<Real>>) {
      deal_words<From, To>(shared, [](Complex<Real>& value) -> Complex<Real>& { return value; });
    } else if constexpr (From == 1 || To == 1) {
      // Neighbouring groups trade by a transposition, which is its own inverse. Running it
      // backwards writes the words that this thread has just read, and so needs no barrier first.
      deal_words<From, To>(shared, re);
      deal_words<To, From>(shared, im);
    } else {
      deal_words<From, To>(shared, re);
      __syncthreads();
      deal_words<From, To>(shared, im);
    }
  }

  /// Only for a tile that is part of one state.
  template <int Group>
  __device__ void load(const States<Real>& states, const TilePlace& place) {
    const std::int64_t first = first_offset<Group>(states, place);
    if (states.aligned) {
      for_each_address<Group>(reinterpret_cast<const Complex<Real>*>(states.data) + first, place,
                              [&](int i, const Complex<Real>* at) { values[i] = *at; });
    } else {
      for_each_address<Group>(first, place,
                              [&](int i, std::int64_t at) { values[i] = states.load(at); });
    }
  }

  /// Gives zero for what store() leaves out.
  template <int Group>
  __device__ void load(const States<Real>& states, const TilePlace& place, int count) {
    const bool is_padding =
        place.qubits < group_bits && thread_index() % group_size >> place.qubits != 0;
    for_each_address<Group>(first_offset<Group>(states, place), place, [&](int i, std::int64_t at) {
      values[i] = !is_padding && index<Group>(i) < count ? states.load(at) : Complex<Real>{};
    });
  }

  /// Leaves out indices from `count` on, and the padding of states shorter than a group.
  template <int Group>
  __device__ void store(const States<Real>& states, const TilePlace& place, int count) const {
    static_assert(Group > 0, "neighbouring threads must hold neighbouring amplitudes");
    if (place.qubits < group_bits && thread_index() % group_size >> place.qubits != 0) return;
    const std::int64_t first = first_offset<Group>(states, place);
    if (states.aligned && count == 1 << tile_bits) {
      for_each_address<Group>(reinterpret_cast<Complex<Real>*>(states.data) + first, place,
                              [&](int i, Complex<Real>* at) { *at = values[i]; });
    } else {
      for_each_address<Group>(first, place, [&](int i, std::int64_t at) {
        if (index<Group>(i) < count) states.store(at, values[i]);
      });
    }
  }

 private:
  template <int Group>
  __device__ static int padded(int i) {
    const int first = index<Group>(0);
    const int stride = 1 << (Group * group_bits);
    return first + (first >> group_bits) + i * (stride + (stride >> group_bits));
  }

  template <int From, int To, class Part>
  __device__ void deal_words(void* shared, Part part) {
    auto* words = static_cast<std::remove_reference_t<decltype(part(values[0]))>*>(shared);
#pragma unroll
    for (int i = 0; i < group_size; ++i) words[padded<From>(i)] = part(values[i]);
    if constexpr (From + To == 1) {
      vendor::sync_wave();
    } else {
      __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < group_size; ++i) part(values[i]) = words[padded<To>(i)];
  }

  template <int Group>
  __device__ static std::int64_t first_offset(const States<Real>& states, const TilePlace& place) {
    const std::int64_t number = place.number(index<Group>(0));
    const std::int64_t row = place.row_of(number);
    const std::int64_t col = place.col_of(number);
    const std::int64_t mirror = mirror_bits(row, col, place.square_bits);
    return states.offset(row ^ mirror, col ^ mirror);
  }

  /// `at` is a pointer or an offset. In Gray code order, each is one addition from the last.
  template <int Group, class Address, class Use>
  __device__ static void for_each_address(Address at, const TilePlace& place, Use use) {
    use(0, at);
#pragma unroll
    for (int count = 1; count < group_size; ++count) {
      const int i = count ^ (count >> 1);
      const int bit = count % 2 != 0 ? 0 : count % 4 != 0 ? 1 : count % 8 != 0 ? 2 : 3;
      const std::int64_t step = place.steps[Group * group_bits + bit];
      at = (i >> bit & 1) != 0 ? at + step : at - step;
      use(i, at);
    }
  }
};

}  // namespace qferry::hal::gpu
