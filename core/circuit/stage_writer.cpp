#include "core/circuit/stage_writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace qferry::detail {
namespace {

using hal::StepKind;

class StepWriter {
 public:
  StepWriter(Schedule& out, const QubitOrder& order) : out_{out} {
    for (int bit = 0; bit < std::ssize(order); ++bit) bits_[order[bit]] = bit;
  }

  /// Gates wait, and the diagonal ones behind them, until one of their qubits is to change. That
  /// way many share a step.
  void add(const Placed& placed) {
    const Fused& gate = *placed.gate;
    const Mask reads = in_order(placed.reads);
    const Split split{&gate, static_cast<unsigned>(reads % hal::held_amplitudes),
                      static_cast<std::uint32_t>(reads / hal::held_amplitudes) |
                          (placed.is_negated ? hal::negating_bit : 0)};
    if (gate.kind != Fused::Kind::gate) {
      diagonal_reads_ |= placed.reads;
      return diagonals_.push_back(split);
    }
    const int target = bits_.at(std::countr_zero(gate.target));
    if ((diagonal_reads_ & gate.target) != 0) write_waiting();
    if (reads != 0 || gates_[target] != nullptr) write_gates();
    if (reads == 0) {
      gates_[target] = &gate;
      return;
    }
    begin_step(StepKind::controlled_gate, pattern_of(split)).targets = 1 << target;
    add_term(split);
  }

  void write_waiting() {
    write_gates();
    write_diagonals();
  }

  [[nodiscard]] Mask in_order(Mask qubits) const {
    Mask bits = 0;
    for (; qubits != 0; qubits &= qubits - 1) bits |= Mask{1} << bits_[std::countr_zero(qubits)];
    return bits;
  }

 private:
  /// The qubits that a gate reads, in the register's bits and in those of the thread's place.
  struct Split {
    const Fused* gate;
    unsigned registers;
    std::uint32_t place;
  };

  void write_gates() {
    if (gates_ == decltype(gates_){}) return;
    hal::Step& step = begin_step(StepKind::gates, 0);
    for (int target = 0; target < hal::register_qubits; ++target) {
      const Fused* gate = std::exchange(gates_[target], nullptr);
      if (gate == nullptr) continue;
      step.targets |= 1 << target;
      if (gate->sums() > 0) step.pattern |= 1 << target;
      add_term({gate, 0, 0});
    }
  }

  void write_diagonals() {
    const auto group_of = [](const Split& split) {
      const Fused::Kind kind = split.gate->kind;
      return std::pair{kind, kind == Fused::Kind::sign ? 0 : split.registers};
    };
    std::ranges::sort(diagonals_, {}, [&](const Split& split) {
      return std::pair{group_of(split), split.gate};
    });
    const std::size_t first_step = out_.steps.size();
    for (std::size_t i = 0; i < diagonals_.size(); ++i) {
      const Fused::Kind kind = diagonals_[i].gate->kind;
      if (i == 0 || group_of(diagonals_[i]) != group_of(diagonals_[i - 1])) {
        begin_step(kind == Fused::Kind::sign     ? StepKind::signs
                   : kind == Fused::Kind::parity ? StepKind::parities
                                                 : StepKind::phases,
                   pattern_of(diagonals_[i]));
      }
      add_term(diagonals_[i]);
    }
    unsigned following = 0;
    for (std::size_t i = out_.steps.size(); i-- > first_step;) {
      if (out_.steps[i].kind == StepKind::parities) out_.steps[i].targets = following++;
    }
    diagonals_.clear();
    diagonal_reads_ = 0;
  }

  static std::uint16_t pattern_of(const Split& split) {
    unsigned pattern = 0;
    for (unsigned i = 0; i < hal::held_amplitudes; ++i) {
      const unsigned common = i & split.registers;
      const bool is_marked = split.gate->kind == Fused::Kind::parity
                                 ? std::popcount(common) % 2 == 1
                                 : common == split.registers;
      pattern |= static_cast<unsigned>(is_marked) << i;
    }
    return static_cast<std::uint16_t>(pattern);
  }

  hal::Step& begin_step(StepKind kind, std::uint16_t pattern) {
    const std::size_t first = kind == StepKind::signs ? out_.signs.size() : out_.terms.size();
    ++out_.stages.back().steps.count;
    const hal::Step step{kind, 0, pattern, {static_cast<int>(first), 0}, out_.passes.back().sums};
    return out_.steps.emplace_back(step);
  }

  void add_term(const Split& split) {
    ++out_.steps.back().terms.count;
    const Fused& gate = *split.gate;
    if (gate.kind == Fused::Kind::sign)
      return out_.signs.push_back({split.place, pattern_of(split)});
    hal::Pass& pass = out_.passes.back();
    const hal::Range factors{static_cast<int>(out_.factors.size()),
                             static_cast<int>(gate.factors.size())};
    out_.terms.push_back(
        {split.place, gate.sums() > 0 ? pass.sums : -1, factors, gate.kind == Fused::Kind::gate});
    out_.factors.insert(out_.factors.end(), gate.factors.begin(), gate.factors.end());
    pass.sums += gate.sums();
    ++pass.terms.count;
    out_.stages.back().sums.count += gate.sums();
  }

  Schedule& out_;
  std::array<int, hal::max_simulated_qubits> bits_{};
  std::array<const Fused*, hal::register_qubits> gates_{};
  std::vector<Split> diagonals_;
  Mask diagonal_reads_ = 0;
};

}  // namespace

void write_stage(Schedule& out, const Frame& frame, const QubitOrder& order,
                 const std::vector<Placed>& gates, Mask unreached) {
  // In a small state, the thread's upper bits tell the rows apart.
  const auto direction = [&](int bit) {
    return bit < std::ssize(order) ? frame.directions[order[bit]] : swizzled(bit);
  };
  hal::Stage& stage = out.stages.emplace_back();
  stage.steps.first = static_cast<int>(out.steps.size());
  stage.sums.first = out.passes.back().sums;
  stage.low_digit[0] = frame.origin;
  for (int bit = 0; bit < 4; ++bit) {
    stage.registers[bit] = direction(bit);
    for (int digit = 0; digit < 1 << bit; ++digit) {
      stage.low_digit[digit + (1 << bit)] = stage.low_digit[digit] ^ direction(4 + bit);
      stage.high_digit[digit + (1 << bit)] = stage.high_digit[digit] ^ direction(8 + bit);
    }
  }
  for (int bit = hal::circuit_tile_qubits; bit < std::ssize(order); ++bit)
    stage.outside[bit - hal::circuit_tile_qubits] = direction(bit);
  ++out.passes.back().stages.count;

  StepWriter writer{out, order};
  for (const Placed& gate : gates) writer.add(gate);
  writer.write_waiting();
  stage.unreached = static_cast<std::uint32_t>(writer.in_order(unreached) / hal::held_amplitudes);
}

}  // namespace qferry::detail
