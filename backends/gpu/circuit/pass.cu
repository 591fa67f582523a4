// A block takes one tile, or the whole states of several rows, through the stages of a pass. The
// amplitudes stay in registers, and change threads through shared memory between stages.
#include <algorithm>

#include "backends/common/circuit/steps.hpp"
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/kernels.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int pass_threads = 1 << thread_qubits;

/// What goes through shared memory at once: an amplitude in single precision, or a part of one in
/// double. At this size one tile's room suits every vendor.
template <class Real>
using Word = std::conditional_t<std::is_same_v<Real, float>, Complex<float>, double>;
inline constexpr unsigned word_bytes = 8;

/// States of either precision, for a kernel that works in `Real`.
template <class Real>
class StoredStates {
 public:
  explicit StoredStates(const Matrix& matrix)
      : narrow_{matrix}, wide_{matrix}, is_narrow_{matrix.dtype == DType::complex64} {}

  [[nodiscard]] __device__ Complex<Real> load(std::int64_t row, std::int64_t col) const {
    if constexpr (std::is_same_v<Real, float>) {
      return narrow_.load(narrow_.offset(row, col));
    } else {
      const std::int64_t at = wide_.offset(row, col);
      return is_narrow_ ? widened(narrow_.load(at)) : wide_.load(at);
    }
  }
  __device__ void store(std::int64_t row, std::int64_t col, Complex<Real> value) const {
    if constexpr (std::is_same_v<Real, float>) {
      narrow_.store(narrow_.offset(row, col), value);
    } else {
      const std::int64_t at = wide_.offset(row, col);
      is_narrow_ ? narrow_.store(at, narrowed<float>(value)) : wide_.store(at, value);
    }
  }

 private:
  States<float> narrow_;
  States<double> wide_;
  bool is_narrow_;
};

/// The bytes from one term's coefficients to the next's, and likewise of the sums. In 32 bits an
/// address takes one instruction.
struct Strides {
  Strides(const PassArgs& args, std::size_t real_bytes)
      : of_terms{static_cast<unsigned>(args.coefficients.term_step * 4 * real_bytes)},
        of_sums{static_cast<unsigned>(args.states.rows * args.tiling.parts * real_bytes)} {}

  unsigned of_terms;
  unsigned of_sums;
};

/// Which row a thread works on. Those past the last repeat it, since they must meet the others at
/// each barrier.
struct OwnRow {
  __device__ explicit OwnRow(const PassArgs& args)
      : number{(block_index() >> args.tiling.tile_bits
                                     << (thread_qubits - args.tiling.thread_bits)) +
               (thread_index() >> args.tiling.thread_bits)},
        is_spare{number >= args.states.rows} {
    if (is_spare) number = args.states.rows - 1;
  }

  std::int64_t number;
  bool is_spare;
};

template <class Real>
class PassThread {
 public:
  __device__ PassThread(const PassArgs& args, Strides strides, void* sums)
      : args_{args}, strides_{strides} {
    const Tiling& tiling = args.tiling;
    const int own = thread_index() & ((1 << tiling.thread_bits) - 1);
    const auto tile = static_cast<std::uint32_t>(block_index() & ((1 << tiling.tile_bits) - 1));
    place_ = negating_bit | tile << thread_qubits | own;
    const OwnRow row{args};
    coefficients_ = static_cast<const Quaternion<Real>*>(args.coefficients.values.data) +
                    row.number * args.coefficients.row_step;
    if (sums != nullptr && !row.is_spare)
      sums_ = static_cast<Real*>(sums) + row.number * tiling.parts + index() / threads_a_part;
    // Each would otherwise keep all of the row's waves waiting, in the middle of a stage.
    const int count = tiling.thread_bits < min_bits_by_row
                          ? 0
                          : std::min(args.pass.terms.count, 2 * pass_threads);
    QFERRY_UNROLL_BY(1)
    for (int i = own; i < count; i += 1 << tiling.thread_bits)
      vendor::prefetch(&coefficient(args.pass.terms.first + i));
  }

  [[nodiscard]] __device__ std::uint32_t index() const { return place_ ^ negating_bit; }

  [[nodiscard]] __device__ const Quaternion<Real>& coefficient(int term) const {
    return *reinterpret_cast<const Quaternion<Real>*>(reinterpret_cast<const char*>(coefficients_) +
                                                      static_cast<unsigned>(term) *
                                                          std::uint64_t{strides_.of_terms});
  }
  [[nodiscard]] __device__ Real has_all(std::uint32_t mask) const {
    return (place_ & mask) == mask ? Real{1} : Real{0};
  }
  [[nodiscard]] __device__ Real sign_of(std::uint32_t mask) const {
    return is_odd(place_ & mask) ? Real{-1} : Real{1};
  }

  __device__ __forceinline__ void add_to_sum(int sum, Real value) const {
    write_sum(sum, added_up<1>(value), lane() == 0);
  }
  /// The first two rounds also deal the sums out to three lanes, so the rest serve all at once.
  __device__ __forceinline__ void add_to_sums(int first, Real x, Real y, Real z) const {
    if (args_.tiling.thread_bits < 2) {
      QFERRY_UNROLL_BY(1)
      for (int sum = first; sum < first + 3; ++sum, x = y, y = z)
        write_sum(sum, with_neighbour(x, 1), lane() == 0);
      return;
    }
    const auto one_of = [&](Real low, Real high, int distance) {
      const bool is_high = (place_ & distance) != 0;
      return (is_high ? high : low) + vendor::shuffle_xor(is_high ? low : high, distance);
    };
    const Real own = one_of(one_of(x, y, 1), z + vendor::shuffle_xor(z, 1), 2);
    write_sum(first + lane(), added_up<4>(own), lane() < 3);
  }

  /// Whether the whole wave does. Its shares of the stage's sums are then zero too.
  [[nodiscard]] __device__ bool holds_only_zeros(const Stage& stage) const {
    return args_.is_from_zero && vendor::all_in_wave((place_ & stage.unreached) != 0);
  }
  __device__ void clear_sums(Range sums) const {
    QFERRY_UNROLL_BY(1)
    for (int i = 0; i < sums.count; i += threads_a_part)
      write_sum(sums.first + i + lane(), 0, i + lane() < sums.count);
  }

  template <bool IsBackward>
  __device__ __forceinline__ void flip_signs(Range flips, Held<Real, IsBackward>& held) const {
    const std::uint32_t flipped = flipped_registers(args_.program.signs, flips, place_);
#pragma unroll
    for (int i = 0; i < held_amplitudes; ++i) {
      const Real sign = (flipped >> i & 1) != 0 ? Real{-1} : Real{1};
#pragma unroll
      for (auto& vector : held.at) vector[i] = vector[i] * sign;
    }
  }

  /// Adds up each amplitude's angle, and so turns it only once.
  __device__ __forceinline__ void turn_by_angles(
      const Step* steps, int count,
      Held<Real, false>& held) const requires std::is_same_v<Real, float> {
    std::uint32_t total = 0;
    std::uint32_t of_odd[held_amplitudes] = {};
    QFERRY_UNROLL_BY(1)
    for (int k = 0; k < count; ++k) {
      const Step step = steps[k];
      std::uint32_t own = 0;
      QFERRY_UNROLL_BY(4)
      for (int i = step.terms.first; i < step.terms.first + step.terms.count; ++i) {
        const std::uint32_t angle = __float_as_uint(coefficient(i).x);
        own += is_odd(place_ & args_.program.terms[i].mask) ? -angle : angle;
      }
      total += own;
#pragma unroll
      for (int i = 0; i < held_amplitudes; ++i) {
        if ((step.pattern >> i & 1) != 0) of_odd[i] += own;
      }
    }
#pragma unroll
    for (int i = 0; i < held_amplitudes; ++i) {
      Complex<float> factor;
      vendor::sincos_of_turn(static_cast<int>(total - 2 * of_odd[i]), &factor.im, &factor.re);
      held.at[0][i] = turned(held.at[0][i], factor);
    }
  }

  __device__ __forceinline__ void load(const StoredStates<Real>& from,
                                       Complex<Real> (&vector)[held_amplitudes]) const {
    const OwnRow row{args_};
    if (row.is_spare) return;
    for_each_column([&](int i, std::int64_t col) {
      if (col < args_.states.cols) vector[i] = from.load(row.number, col);
    });
  }
  __device__ __forceinline__ void store(const StoredStates<Real>& to,
                                        const Complex<Real> (&vector)[held_amplitudes]) const {
    const OwnRow row{args_};
    if (row.is_spare) return;
    for_each_column([&](int i, std::int64_t col) {
      if (col < args_.states.cols) to.store(row.number, col, vector[i]);
    });
  }

 private:
  /// Among the threads that share a part of each sum.
  [[nodiscard]] __device__ int lane() const { return static_cast<int>(place_ % threads_a_part); }

  /// Adds the value of the thread at that distance, if it has the same row.
  [[nodiscard]] __device__ Real with_neighbour(Real value, int distance) const {
    const Real other = vendor::shuffle_xor(value, distance);
    return distance < 1 << args_.tiling.thread_bits ? value + other : value;
  }
  template <int Nearest>
  [[nodiscard]] __device__ __forceinline__ Real added_up(Real value) const {
#pragma unroll
    for (int distance = Nearest; distance < threads_a_part; distance *= 2)
      value = with_neighbour(value, distance);
    return value;
  }
  __device__ __forceinline__ void write_sum(int sum, Real value, bool is_own) const {
    char* part = reinterpret_cast<char*>(sums_) +
                 static_cast<unsigned>(sum) * std::uint64_t{strides_.of_sums};
    if (is_own && sums_ != nullptr) *reinterpret_cast<Real*>(part) = value;
  }

  template <class Use>
  __device__ __forceinline__ void for_each_column(Use use) const {
    const std::uint8_t* qubits = args_.pass.qubits;
    std::int64_t first = 0;
    // Unrolled, or the arguments would be copied to memory that can be indexed.
#pragma unroll
    for (int k = register_qubits; k < max_simulated_qubits; ++k) {
      if (k % 4 == 0 && k >= args_.tiling.qubits) break;
      first |= static_cast<std::int64_t>(index() >> (k - register_qubits) & 1) << qubits[k];
    }
#pragma unroll
    for (int i = 0; i < held_amplitudes; ++i)
      use(i, first | spread_bits(i, qubits, register_qubits));
  }

  const PassArgs& args_;
  Strides strides_;
  const Quaternion<Real>* coefficients_;
  /// Null in a spare thread.
  Real* sums_ = nullptr;
  std::uint32_t place_;
};

/// Where a thread's registers lie in shared memory during one stage, in bytes.
class Addresses {
 public:
  __device__ Addresses(const Stage& stage, std::uint32_t index)
      : first_{(thread_address(stage, thread_index()) ^ tile_shift(stage, index >> thread_qubits)) *
               word_bytes} {
#pragma unroll
    for (int k = 0; k < register_qubits; ++k) registers_[k] = stage.registers[k] * word_bytes;
  }

  template <class Word>
  __device__ __forceinline__ Word& of(Word* tile, int i) const {
    unsigned address = first_;
#pragma unroll
    for (int k = 0; k < register_qubits; ++k) address ^= (i >> k & 1) != 0 ? registers_[k] : 0;
    return *reinterpret_cast<Word*>(reinterpret_cast<char*>(tile) + address);
  }

 private:
  unsigned first_;
  unsigned registers_[register_qubits];
};

/// The first words need no barrier before them: they go where this thread alone has last read.
template <class Real, bool IsBackward>
__device__ __forceinline__ void exchange(Word<Real>* tile, const Addresses& from,
                                         const Addresses& to, bool is_within_waves,
                                         Held<Real, IsBackward>& held) {
  const auto meet = [&] {
    if (is_within_waves) return vendor::sync_wave();
    __syncthreads();
  };
  const auto move = [&](auto word_of) {
#pragma unroll
    for (int i = 0; i < held_amplitudes; ++i) from.of(tile, i) = *word_of(i);
    meet();
#pragma unroll
    for (int i = 0; i < held_amplitudes; ++i) *word_of(i) = to.of(tile, i);
  };
  const auto move_vector = [&](Complex<Real>* vector) {
    if constexpr (std::is_same_v<Real, float>) {
      move([&](int i) { return &vector[i]; });
    } else {
      move([&](int i) { return &vector[i].re; });
      meet();
      move([&](int i) { return &vector[i].im; });
    }
  };
  move_vector(held.at[0]);
  if constexpr (IsBackward) {
    meet();
    move_vector(held.at[1]);
  }
}

template <class Real, bool IsBackward>
__device__ __forceinline__ void run_stages(const PassArgs& args, PassThread<Real>& thread,
                                           Held<Real, IsBackward>& held) {
  QFERRY_SHARED(tile, Word<Real>[1 << circuit_tile_qubits]);
  const Range stages = args.pass.stages;
  const Stage* stage = args.program.stages + stages.first + (IsBackward ? stages.count - 1 : 0);
  const bool is_within_waves = 1 << args.tiling.thread_bits <= vendor::wave_size;
  for (int left = stages.count - 1;; --left) {
    if (!thread.holds_only_zeros(*stage)) {
      run_steps(thread, args.program, stage->steps, held);
    } else if constexpr (IsBackward) {
      thread.clear_sums(stage->sums);
    }
    if (left == 0) return;
    const Addresses from{*stage, thread.index()};
    stage += IsBackward ? -1 : 1;
    exchange(tile, from, {*stage, thread.index()}, is_within_waves, held);
  }
}

/// As many blocks as the registers hold without spilling, and the shared memory too.
template <class Real, bool IsBackward>
constexpr int resident_blocks = std::min<int>({3, 512 / sizeof(Held<Real, IsBackward>),
                                               vendor::shared_limit /
                                                   (word_bytes << circuit_tile_qubits)});

template <class Real>
__global__ void __launch_bounds__(pass_threads, (resident_blocks<Real, false>))
    run_pass_kernel(RunPass args, Strides strides, StoredStates<Real> states) {
  PassThread<Real> thread{args, strides, nullptr};
  Held<Real, false> held{};
  if (args.makes_zero_state()) {
    held.at[0][0].re = thread.index() == 0 ? 1 : 0;
  } else {
    thread.load(states, held.at[0]);
  }
  if (args.health.data != nullptr) {
    const auto health =
        static_cast<Real>(static_cast<double*>(args.health.data)[OwnRow{args}.number]);
#pragma unroll
    for (auto& amplitude : held.at[0]) amplitude = amplitude * health;
  }
  run_stages(args, thread, held);
  thread.store(states, held.at[0]);
}

template <class Real>
__global__ void __launch_bounds__(pass_threads, (resident_blocks<Real, true>))
    undo_pass_kernel(UndoPass args, Strides strides, StoredStates<Real> states,
                     StoredStates<Real> adjoints) {
  PassThread<Real> thread{args, strides, args.sums.data};
  Held<Real, true> held{};
  thread.load(states, held.at[0]);
  thread.load(adjoints, held.at[1]);
  run_stages(args, thread, held);
  if (!args.stores) return;
  thread.store(states, held.at[0]);
  thread.store(adjoints, held.at[1]);
}

std::int64_t blocks_of_pass(const PassArgs& args) {
  return divide_up(args.states.rows << (args.tiling.qubits - register_qubits), pass_threads);
}

void run_circuit_pass(Stream& stream, const RunPass& args) {
  visit_precision(args.coefficients.values.dtype, [&]<class Real>(Real) {
    launch(run_pass_kernel<Real>, stream, blocks_of_pass(args), pass_threads, args,
           Strides{args, sizeof(Real)}, StoredStates<Real>{args.states});
  });
}

void undo_circuit_pass(Stream& stream, const UndoPass& args) {
  visit_precision(args.coefficients.values.dtype, [&]<class Real>(Real) {
    launch(undo_pass_kernel<Real>, stream, blocks_of_pass(args), pass_threads, args,
           Strides{args, sizeof(Real)}, StoredStates<Real>{args.states},
           StoredStates<Real>{args.adjoints});
  });
}

const Registration circuit_kernels{run_circuit_pass, undo_circuit_pass};

}  // namespace
}  // namespace qferry::hal::gpu
