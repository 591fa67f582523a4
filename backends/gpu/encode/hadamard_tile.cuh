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

struct WholeValue {
  template <class Real>
  __device__ Complex<Real>& operator()(Complex<Real>& value) const {
    return value;
  }
};
struct RealPart {
  template <class Real>
  __device__ Real& operator()(Complex<Real>& value) const {
    return value.re;
  }
};
struct ImaginaryPart {
  template <class Real>
  __device__ Real& operator()(Complex<Real>& value) const {
    return value.im;
  }
};

/// Where a tile lies among the states, whose amplitudes are numbered as if all rows were one.
/// Tile bits below `run_bits` are that number's lowest; the others start at its bit `shift`.
struct TilePlace {
  int qubits;
  int row_bits;  // the qubits, but at least one group: a thread never holds two states
  int run_bits;
  int shift;
  int square_bits;                // of the transposed squares in which the states are written
  unsigned transformed;           // a mask of tile bits
  bool runs_down_columns;         // whether it holds several states, which are column-major
  bool is_one_run = true;         // whether its amplitudes lie in order, without gaps
  int twin_bits = 0;              // 1 if a block also has the tile with the next higher bit set
  std::int64_t steps[tile_bits];  // the distance in memory that each tile bit stands for

  TilePlace(const Matrix& states, int state_qubits, int square, int run, int first_bit,
            unsigned mask)
      : qubits{state_qubits},
        row_bits{qubits < group_bits ? group_bits : qubits},
        run_bits{run},
        shift{first_bit},
        square_bits{square},
        transformed{mask},
        runs_down_columns{qubits < tile_bits && square == 0 && is_column_major(states)},
        steps{} {
    for (int bit = 0; bit < tile_bits; ++bit) {
      const int at = bit < run_bits ? bit : bit - run_bits + shift;
      const int power = at < row_bits ? at : at - row_bits;
      const bool along_row = (at < row_bits) != (power < square_bits);
      // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): a tile never starts below bit 0
      steps[bit] = (along_row ? states.col_stride : states.row_stride) * (std::int64_t{1} << power);
      is_one_run &=
          steps[bit] == 1 << bit && qubits >= group_bits && square == 0 && run == tile_bits;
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
    return (above << (tile_bits - run_bits + twin_bits) | index >> run_bits) << shift |
           between << run_bits | (index & ((1 << run_bits) - 1));
  }
  [[nodiscard]] __device__ std::int64_t row_of(std::int64_t number) const {
    return number >> row_bits;
  }
  [[nodiscard]] __device__ std::int64_t col_of(std::int64_t number) const {
    return number & ((std::int64_t{1} << row_bits) - 1);
  }
};

/// (a + b) - 2 b needs no third register, so a branch around it costs no moves.
template <class Real>
__device__ __forceinline__ void butterfly(Complex<Real>& low, Complex<Real>& high,
                                          Real high_scale = 1) {
  low = low + high * high_scale;
  high = {std::fma(-2 * high_scale, high.re, low.re), std::fma(-2 * high_scale, high.im, low.im)};
}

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

  /// The scale costs one product: each butterfly hands it on from a value that has it. So a scale
  /// other than 1 needs the transformed bits to be the group's lowest, and misses values beyond.
  template <int Group>
  __device__ void butterflies(unsigned transformed, Real scale = 1) {
    values[0] = values[0] * scale;
#pragma unroll
    for (int bit = 0; bit < group_bits; ++bit) {
      if ((transformed >> (Group * group_bits + bit) & 1) == 0) continue;
#pragma unroll
      for (int i = 0; i < group_size; ++i) {
        if ((i >> bit & 1) == 0)
          butterfly(values[i], values[i | 1 << bit], i >> bit == 0 ? scale : 1);
      }
    }
  }

  /// While threads hold the middle group, the top one's lowest bit lies within a wave. So it needs
  /// no deal, and no barrier.
  __device__ void butterflies_across_lanes(unsigned transformed) {
    if ((transformed >> 2 * group_bits & 1) == 0) return;
    const Real sign = (thread_index() & group_size) == 0 ? 1 : -1;
#pragma unroll
    for (Complex<Real>& value : values) {
      value = value * sign + Complex<Real>{vendor::shuffle_xor(value.re, group_size),
                                           vendor::shuffle_xor(value.im, group_size)};
    }
  }

  /// No other wave may still be using `shared`, except in a deal between the lower two groups, or
  /// from the top one. The first stays within each wave, so waves drift apart and hide each other's
  /// latency.
  template <int From, int To>
  __device__ void deal(void* shared) {
    static_assert(From < 2 || To == 0, "each wave must end by reading its own part of the tile");
    if constexpr (From == 2) {
      __syncthreads();  // the others start by writing their own wave's part alone
    } else {
      vendor::sync_wave();
    }
    if constexpr (is_exchanged_whole) {
      deal_words<From, To>(shared, WholeValue{});
    } else if constexpr (From == 1 || To == 1) {
      // Neighbouring groups trade by a transposition, which is its own inverse. Running it
      // backwards writes the words that this thread has just read, and so needs no barrier first.
      deal_words<From, To>(shared, RealPart{});
      deal_words<To, From>(shared, ImaginaryPart{});
    } else {
      deal_words<From, To>(shared, RealPart{});
      __syncthreads();
      deal_words<From, To>(shared, ImaginaryPart{});
    }
  }

  /// Only for a tile that is part of one state.
  template <int Group>
  __device__ void load(const States<Real>& states, const TilePlace& place) {
    if (place.is_one_run && states.aligned) {
      const Complex<Real>* run = own_run<Group>(states, place);
#pragma unroll
      for (int i = 0; i < group_size; ++i) values[i] = run[i << Group * group_bits];
      return;
    }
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
    if (place.is_one_run && states.aligned && count == 1 << tile_bits) {
      Complex<Real>* run = own_run<Group>(states, place);
#pragma unroll
      for (int i = 0; i < group_size; ++i) run[i << Group * group_bits] = values[i];
      return;
    }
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

  /// The same for `rows` whole states, in either layout. Waves may still be in a deal.
  template <int Group>
  __device__ void store_states(const States<Real>& states, const TilePlace& place, int rows,
                               void* shared) {
    if (!place.runs_down_columns) return store<Group>(states, place, rows << place.row_bits);
    const int abreast_bits = tile_bits - place.row_bits;
    const int row = thread_index() & ((1 << abreast_bits) - 1);
    const int col = thread_index() >> abreast_bits;
    const int col_step = tile_threads >> abreast_bits;
    // Spare words behind each state, so that neighbouring threads read different banks.
    const int spare = max(1, group_size >> abreast_bits);
    const auto turn = [&](auto part) {
      auto* words = static_cast<ExchangeWord<Real>*>(shared);
      __syncthreads();
#pragma unroll
      for (int i = 0; i < group_size; ++i)
        words[index<Group>(i) + (index<Group>(i) >> place.row_bits) * spare] = part(values[i]);
      __syncthreads();
      words += (row << place.row_bits) + row * spare + col;
#pragma unroll
      for (int i = 0; i < group_size; ++i) part(values[i]) = words[i * col_step];
    };
    if constexpr (is_exchanged_whole) {
      turn(WholeValue{});
    } else {
      turn(RealPart{});
      turn(ImaginaryPart{});
    }
    if (row >= rows) return;
    std::int64_t at = states.offset((block_index() << abreast_bits) + row, col);
#pragma unroll
    for (int i = 0; i < group_size; ++i, at += states.offset(0, col_step)) {
      if (i >> place.qubits == 0) states.store(at, values[i]);
    }
  }

 private:
  static constexpr bool is_exchanged_whole = std::is_same_v<ExchangeWord<Real>, Complex<Real>>;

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

  /// Where the thread's first value lies, if the tile is one run.
  template <int Group>
  __device__ static Complex<Real>* own_run(const States<Real>& states, const TilePlace& place) {
    const std::int64_t first = block_index() << (tile_bits + place.twin_bits);
    return reinterpret_cast<Complex<Real>*>(states.data) + place.row_of(first) * states.row_stride +
           place.col_of(first) + index<Group>(0);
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
