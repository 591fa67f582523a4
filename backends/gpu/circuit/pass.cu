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

template <class Real>
class PassThread {
 public:
  __device__ PassThread(const PassArgs& args, void* sums)
      : args_{args}, sums_{static_cast<Real*>(sums)} {
    const Tiling& tiling = args.tiling;
    const int own = thread_index() & ((1 << tiling.thread_bits) - 1);
    const auto tile = static_cast<std::uint32_t>(block_index() & ((1 << tiling.tile_bits) - 1));
    place_ = negating_bit | tile << thread_qubits | own;
    row_ = (block_index() >> tiling.tile_bits << (thread_qubits - tiling.thread_bits)) +
           (thread_index() >> tiling.thread_bits);
    // Threads past the last row repeat it, since they must meet the others at each barrier.
    is_spare_ = row_ >= args.states.rows;
    if (is_spare_) row_ = args.states.rows - 1;
  }

  [[nodiscard]] __device__ std::int64_t row() const { return row_; }
  [[nodiscard]] __device__ std::uint32_t index() const { return place_ ^ negating_bit; }

  [[nodiscard]] __device__ Quaternion<Real> coefficient(int term) const {
    return static_cast<const Quaternion<Real>*>(
        args_.coefficients.data)[term * args_.states.rows + row_];
  }
  [[nodiscard]] __device__ Real has_all(std::uint32_t mask) const {
    return (place_ & mask) == mask ? Real{1} : Real{0};
  }
  [[nodiscard]] __device__ Real sign_of(std::uint32_t mask) const {
    return is_odd(place_ & mask) ? Real{-1} : Real{1};
  }

  __device__ void add_to_sum(int sum, Real value) const {
    const int width = 1 << args_.tiling.thread_bits;
#pragma unroll
    for (int distance = 1; distance < threads_a_part; distance *= 2) {
      if (distance < width) value += vendor::shuffle_xor(value, distance);
    }
    if (is_spare_ || index() % threads_a_part != 0) return;
    sums_[(sum * args_.states.rows + row_) * args_.tiling.parts + index() / threads_a_part] = value;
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

  /// Registers cannot be indexed at run time.
  template <class Use>
  __device__ __forceinline__ static void with_target(int target, Use use) {
    switch (target) {
      case 0: return use(std::integral_constant<int, 0>{});
      case 1: return use(std::integral_constant<int, 1>{});
      case 2: return use(std::integral_constant<int, 2>{});
      default: return use(std::integral_constant<int, 3>{});
    }
  }

  __device__ __forceinline__ void load(const StoredStates<Real>& from,
                                       Complex<Real> (&vector)[held_amplitudes]) const {
    for_each_column([&](int i, std::int64_t col) {
      vector[i] = col < args_.states.cols ? from.load(row_, col) : Complex<Real>{};
    });
  }
  __device__ __forceinline__ void store(const StoredStates<Real>& to,
                                        const Complex<Real> (&vector)[held_amplitudes]) const {
    for_each_column([&](int i, std::int64_t col) {
      if (!is_spare_ && col < args_.states.cols) to.store(row_, col, vector[i]);
    });
  }
  [[nodiscard]] __device__ bool is_spare() const { return is_spare_; }

 private:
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
  Real* sums_;
  std::int64_t row_;
  std::uint32_t place_;
  bool is_spare_;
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
    run_steps(thread, args.program, stage->steps, held);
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
    run_pass_kernel(RunPass args, StoredStates<Real> states) {
  PassThread<Real> thread{args, nullptr};
  Held<Real, false> held{};
  if (args.starts_from_zero) {
    held.at[0][0].re = thread.index() == 0 ? 1 : 0;
  } else if (!thread.is_spare()) {
    thread.load(states, held.at[0]);
  }
  if (args.health.data != nullptr) {
    const auto health = static_cast<Real>(static_cast<double*>(args.health.data)[thread.row()]);
#pragma unroll
    for (auto& amplitude : held.at[0]) amplitude = amplitude * health;
  }
  run_stages(args, thread, held);
  thread.store(states, held.at[0]);
}

template <class Real>
__global__ void __launch_bounds__(pass_threads, (resident_blocks<Real, true>))
    undo_pass_kernel(UndoPass args, StoredStates<Real> states, StoredStates<Real> adjoints) {
  PassThread<Real> thread{args, args.sums.data};
  Held<Real, true> held{};
  if (!thread.is_spare()) {
    thread.load(states, held.at[0]);
    thread.load(adjoints, held.at[1]);
  }
  run_stages(args, thread, held);
  if (!args.stores) return;
  thread.store(states, held.at[0]);
  thread.store(adjoints, held.at[1]);
}

std::int64_t blocks_of_pass(const PassArgs& args) {
  return divide_up(args.states.rows << (args.tiling.qubits - register_qubits), pass_threads);
}

void run_circuit_pass(Stream& stream, const RunPass& args) {
  visit_precision(args.coefficients.dtype, [&]<class Real>(Real) {
    launch(run_pass_kernel<Real>, stream, blocks_of_pass(args), pass_threads, args,
           StoredStates<Real>{args.states});
  });
}

void undo_circuit_pass(Stream& stream, const UndoPass& args) {
  visit_precision(args.coefficients.dtype, [&]<class Real>(Real) {
    launch(undo_pass_kernel<Real>, stream, blocks_of_pass(args), pass_threads, args,
           StoredStates<Real>{args.states}, StoredStates<Real>{args.adjoints});
  });
}

const Registration circuit_kernels{run_circuit_pass, undo_circuit_pass};

}  // namespace
}  // namespace qferry::hal::gpu
