// Each lane of a vector has a tile of its own, or a row's whole state, and all go through a pass
// together. One loop plays the threads of a GPU's block in turn.
#include <array>
#include <span>
#include <vector>

#include "backends/common/circuit/steps.hpp"
#include "backends/cpu/circuit/lanes.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/base/cancel.hpp"

namespace qferry::hal::cpu {
namespace {

template <class Real, bool IsBackward>
class TileGroup {
 public:
  using Value = Lanes<Real>;
  using Registers = Held<Value, IsBackward>;
  static constexpr int lanes = Value::size;

  TileGroup(const PassArgs& args, void* sums)
      : args_{args},
        threads_{1 << args.tiling.thread_bits},
        sums_{static_cast<Real*>(sums)},
        tile_{own_memory(std::size_t{Registers::vectors} * threads_ * held_amplitudes)} {}

  /// Takes the tiles from `first` on, counted through all rows. Spare lanes repeat the first.
  void choose(std::int64_t first) {
    const int bits = args_.tiling.tile_bits;
    used_ = static_cast<int>(std::min<std::int64_t>(lanes, (args_.states.rows << bits) - first));
    for (int lane = 0; lane < lanes; ++lane) {
      const std::int64_t unit = first + (lane < used_ ? lane : 0);
      rows_[lane] = unit >> bits;
      tiles_[lane] = static_cast<std::uint32_t>(unit - (rows_[lane] << bits));
    }
  }

  void load(const Matrix& from, int vector) {
    std::fill_n(&at(vector, 0), threads_ * held_amplitudes, Complex<Value>{Value(0), Value(0)});
    for_each_amplitude(from, vector, stage_at(0),
                       [](Complex<Value>& own, int lane, const auto* stored) {
                         own.re.values[lane] = stored[0];
                         own.im.values[lane] = stored[1];
                       });
  }

  void store(const Matrix& to, int vector) {
    const Stage& last = stage_at(args_.pass.stages.count - 1);
    for_each_amplitude(to, vector, last, [](Complex<Value>& own, int lane, auto* stored) {
      stored[0] = own.re.values[lane];
      stored[1] = own.im.values[lane];
    });
  }

  /// In the first stage, amplitude 0 is at address 0.
  void start_from_zero() {
    std::ranges::fill(tile_, Complex<Value>{Value(0), Value(0)});
    at(0, 0).re = by_lane([&](int lane) { return tiles_[lane] == 0 ? 1 : 0; });
  }

  void scale(const double* factors) {
    const Value factor = by_lane([&](int lane) { return factors[rows_[lane]]; });
    for (Complex<Value>& amplitude : tile_) amplitude = amplitude * factor;
  }

  void run() {
    const detail::CancelFlag cancelled = detail::current_cancel_flag();
    for (int i = 0; i < args_.pass.stages.count && !(cancelled && *cancelled); ++i) {
      if (i > 0) shift_lanes(stage_at(i - 1), stage_at(i));
      run_stage(stage_at(i));
    }
  }

  // What run_steps() asks of a thread.

  [[nodiscard]] const Quaternion<Value>& coefficient(int term) const {
    return coefficients_[term - first_term_];
  }
  [[nodiscard]] Value has_all(std::uint32_t mask) const {
    return by_place(mask, [&](std::uint32_t place) { return (place & mask) == mask ? 1 : 0; });
  }
  [[nodiscard]] Value sign_of(std::uint32_t mask) const {
    return by_place(mask, [&](std::uint32_t place) { return is_odd(place & mask) ? -1 : 1; });
  }
  void add_to_sum(int sum, const Value& value) {
    parts_[sum - first_sum_] = parts_[sum - first_sum_] + value;
  }
  void add_to_sums(int first, const Value& x, const Value& y, const Value& z) {
    add_to_sum(first, x);
    add_to_sum(first + 1, y);
    add_to_sum(first + 2, z);
  }
  void flip_signs(Range flips, Registers& held) const {
    const int distinct = args_.tiling.tile_bits == 0 ? 1 : lanes;
    std::array<std::uint32_t, lanes> flipped{};
    for (int lane = 0; lane < distinct; ++lane)
      flipped[lane] = flipped_registers(args_.program.signs, flips, place_of(lane));
    for (int i = 0; i < held_amplitudes; ++i) {
      const auto sign = [&](int lane) { return 1 - 2 * static_cast<int>(flipped[lane] >> i & 1); };
      const Value signs = distinct == 1 ? Value(static_cast<Real>(sign(0))) : by_lane(sign);
      for (auto& vector : held.at) vector[i] = vector[i] * signs;
    }
  }

 private:
  /// A thread keeps its tile, since a new one's pages would cost more than a short pass.
  static std::span<Complex<Value>> own_memory(std::size_t size) {
    thread_local std::vector<Complex<Value>> memory;
    if (memory.size() < size) memory.resize(size);
    return std::span{memory}.first(size);
  }

  Complex<Value>& at(int vector, unsigned address) {
    return tile_[vector * threads_ * held_amplitudes + address];
  }

  template <class Each>
  static Value by_lane(Each each) {
    Value all(0);
    for (int lane = 0; lane < lanes; ++lane) all.values[lane] = static_cast<Real>(each(lane));
    return all;
  }
  [[nodiscard]] std::uint32_t place_of(int lane) const {
    return negating_bit | tiles_[lane] << thread_qubits | thread_;
  }
  template <class Each>
  [[nodiscard]] Value by_place(std::uint32_t mask, Each each) const {
    if ((mask & ~negating_bit) >> thread_qubits == 0)
      return Value(static_cast<Real>(each(place_of(0))));
    return by_lane([&](int lane) { return each(place_of(lane)); });
  }

  static std::array<unsigned, held_amplitudes> register_addresses(const Stage& stage) {
    std::array<unsigned, held_amplitudes> addresses{};
    for (int k = 0; k < register_qubits; ++k) {
      for (int i = 0; i < 1 << k; ++i) addresses[i + (1 << k)] = addresses[i] ^ stage.registers[k];
    }
    return addresses;
  }

  /// The stage of that rank in the order in which they run.
  [[nodiscard]] const Stage& stage_at(int rank) const {
    const Range stages = args_.pass.stages;
    return args_.program.stages[stages.first + (IsBackward ? stages.count - 1 - rank : rank)];
  }

  template <class Use>
  void for_each_amplitude(const Matrix& matrix, int vector, const Stage& stage, Use use) {
    if (matrix.dtype == DType::complex64) return for_each_stored<float>(matrix, vector, stage, use);
    for_each_stored<Real>(matrix, vector, stage, use);
  }

  template <class Stored, class Use>
  void for_each_stored(const Matrix& matrix, int vector, const Stage& stage, Use use) {
    const std::uint8_t* qubits = args_.pass.qubits;
    std::array<Stored*, lanes> origins{};
    for (int lane = 0; lane < used_; ++lane) {
      const std::int64_t col =
          spread_bits(tiles_[lane], qubits + circuit_tile_qubits, args_.tiling.tile_bits);
      origins[lane] = static_cast<Stored*>(matrix.data) +
                      2 * (rows_[lane] * matrix.row_stride + col * matrix.col_stride);
    }
    const auto addresses = register_addresses(stage);
    for (int i = 0; i < held_amplitudes; ++i) {
      const std::int64_t first = spread_bits(i, qubits, register_qubits);
      for (int thread = 0; thread < threads_; ++thread) {
        const std::int64_t col =
            first | spread_bits(thread, qubits + register_qubits, args_.tiling.thread_bits);
        if (col >= matrix.cols) continue;
        Complex<Value>& own = at(vector, thread_address(stage, thread) ^ addresses[i]);
        for (int lane = 0; lane < used_; ++lane)
          use(own, lane, origins[lane] + 2 * col * matrix.col_stride);
      }
    }
  }

  /// All lanes must use the same addresses, so where a tile's would shift, its amplitudes move.
  void shift_lanes(const Stage& from, const Stage& to) {
    for (int lane = 0; lane < used_; ++lane) {
      const unsigned shift = tile_shift(from, tiles_[lane]) ^ tile_shift(to, tiles_[lane]);
      for (std::size_t i = 0; shift != 0 && i < tile_.size(); ++i) {
        if (i > (i ^ shift)) continue;
        Complex<Value>& low = tile_[i];
        Complex<Value>& high = tile_[i ^ shift];
        const Complex<Real> kept{low.re.values[lane], low.im.values[lane]};
        low.re.values[lane] = high.re.values[lane];
        low.im.values[lane] = high.im.values[lane];
        high.re.values[lane] = kept.re;
        high.im.values[lane] = kept.im;
      }
    }
  }

  /// Gathers the lanes' coefficients, and makes room for the sums.
  void prepare(const Stage& stage) {
    const auto* all = static_cast<const Quaternion<Real>*>(args_.coefficients.values.data);
    coefficients_.clear();
    first_sum_ = stage.sums.first;
    parts_.assign(IsBackward ? stage.sums.count : 0, Value(0));
    for (const Step& step : std::span{args_.program.steps + stage.steps.first,
                                      static_cast<std::size_t>(stage.steps.count)}) {
      if (step.kind == StepKind::signs) continue;
      for (int i = step.terms.first; i < step.terms.first + step.terms.count; ++i) {
        const auto of = [&](int lane) {
          return all[i * args_.coefficients.term_step + rows_[lane] * args_.coefficients.row_step];
        };
        if (coefficients_.empty()) first_term_ = i;
        coefficients_.push_back({by_lane([&](int lane) { return of(lane).w; }),
                                 by_lane([&](int lane) { return of(lane).x; }),
                                 by_lane([&](int lane) { return of(lane).y; }),
                                 by_lane([&](int lane) { return of(lane).z; })});
      }
    }
  }

  void write_parts() {
    for (int i = 0; i < std::ssize(parts_); ++i) {
      for (int lane = 0; lane < used_; ++lane) {
        const std::int64_t line = (first_sum_ + i) * args_.states.rows + rows_[lane];
        sums_[line * args_.tiling.parts + (place_of(lane) ^ negating_bit) / threads_a_part] =
            parts_[i].values[lane];
      }
      parts_[i] = Value(0);
    }
  }

  [[nodiscard]] bool holds_only_zeros(const Stage& stage) const {
    for (int lane = 0; lane < used_; ++lane) {
      if ((place_of(lane) & stage.unreached) == 0) return false;
    }
    return args_.is_from_zero;
  }

  void run_stage(const Stage& stage) {
    if (stage.steps.count == 0) return;
    prepare(stage);
    const auto addresses = register_addresses(stage);
    Registers held;
    for (thread_ = 0; thread_ < threads_; ++thread_) {
      const auto for_each_register = [&, first = thread_address(stage, thread_)](auto use) {
        for (int vector = 0; vector < Registers::vectors; ++vector) {
          for (int i = 0; i < held_amplitudes; ++i)
            use(held.at[vector][i], at(vector, first ^ addresses[i]));
        }
      };
      if (!holds_only_zeros(stage)) {
        for_each_register([](auto& own, const auto& stored) { own = stored; });
        run_steps(*this, args_.program, stage.steps, held);
        for_each_register([](const auto& own, auto& stored) { stored = own; });
      }
      if ((thread_ + 1) % threads_a_part == 0 || thread_ + 1 == threads_) write_parts();
    }
  }

  const PassArgs& args_;
  int threads_;
  Real* sums_;
  std::span<Complex<Value>> tile_;
  int used_ = 0;
  std::array<std::int64_t, lanes> rows_{};
  std::array<std::uint32_t, lanes> tiles_{};
  int thread_ = 0;
  int first_term_ = 0;
  std::vector<Quaternion<Value>> coefficients_;
  int first_sum_ = 0;
  std::vector<Value> parts_;
};

template <bool IsBackward, class Work>
void for_each_group(const PassArgs& args, void* sums, Work work) {
  visit_precision(args.coefficients.values.dtype, [&]<class Real>(Real) {
    using Group = TileGroup<Real, IsBackward>;
    const std::int64_t groups =
        ((args.states.rows << args.tiling.tile_bits) - 1) / Group::lanes + 1;
    const std::int64_t grain = std::max(1, 16 >> args.tiling.thread_bits);
    detail::parallel_for(groups, grain, [&](std::int64_t begin, std::int64_t end) {
      Group group{args, sums};
      run_vectorised([&] {
        for (std::int64_t i = begin; i < end; ++i) {
          group.choose(i * Group::lanes);
          work(group);
        }
      });
    });
  });
}

void run_circuit_pass(const RunPass& args) {
  for_each_group<false>(args, nullptr, [&](auto& group) {
    args.makes_zero_state() ? group.start_from_zero() : group.load(args.states, 0);
    if (args.health.data != nullptr) group.scale(static_cast<const double*>(args.health.data));
    group.run();
    group.store(args.states, 0);
  });
}

void undo_circuit_pass(const UndoPass& args) {
  for_each_group<true>(args, args.sums.data, [&](auto& group) {
    group.load(args.states, 0);
    group.load(args.adjoints, 1);
    group.run();
    if (!args.stores) return;
    group.store(args.states, 0);
    group.store(args.adjoints, 1);
  });
}

const Registration circuit_kernels{run_circuit_pass, undo_circuit_pass};

}  // namespace
}  // namespace qferry::hal::cpu
