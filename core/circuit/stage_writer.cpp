#include "core/circuit/stage_writer.hpp"

#include <algorithm>
#include <bit>

namespace qferry::detail {
namespace {

using hal::StepKind;

class StepWriter {
 public:
  StepWriter(Schedule& out, const QubitOrder& order) : out_{out} {
    for (int bit = 0; bit < std::ssize(order); ++bit) bits_[order[bit]] = bit;
  }

  /// Diagonal gates wait until one of their qubits is to change, so that many share a step.
  void add(const Placed& placed) {
    const Fused& gate = *placed.gate;
    const Mask reads = in_order(placed.reads);
    const Split split{&gate, static_cast<unsigned>(reads % hal::held_amplitudes),
                      static_cast<std::uint32_t>(reads / hal::held_amplitudes) |
                          (placed.is_negated ? hal::negating_bit : 0)};
    if (gate.kind != Fused::Kind::gate) {
      waiting_reads_ |= placed.reads;
      return waiting_.push_back(split);
    }
    if ((waiting_reads_ & gate.target) != 0) write_diagonals();
    begin_step(reads == 0 ? StepKind::gate : StepKind::controlled_gate, split);
    out_.steps.back().target = static_cast<std::uint8_t>(bits_[std::countr_zero(gate.target)]);
    add_term(split);
  }

  void write_diagonals() {
    const auto group_of = [](const Split& split) {
      const Fused::Kind kind = split.gate->kind;
      return std::pair{kind, kind == Fused::Kind::sign ? 0 : split.registers};
    };
    std::ranges::sort(waiting_, {}, [&](const Split& split) {
      return std::pair{group_of(split), split.gate};
    });
    for (std::size_t i = 0; i < waiting_.size(); ++i) {
      const Fused::Kind kind = waiting_[i].gate->kind;
      if (i == 0 || group_of(waiting_[i]) != group_of(waiting_[i - 1])) {
        begin_step(kind == Fused::Kind::sign     ? StepKind::signs
                   : kind == Fused::Kind::parity ? StepKind::parities
                                                 : StepKind::phases,
                   waiting_[i]);
      }
      add_term(waiting_[i]);
    }
    waiting_.clear();
    waiting_reads_ = 0;
  }

 private:
  /// The qubits that a gate reads, in the register's bits and in those of the thread's place.
  struct Split {
    const Fused* gate;
    unsigned registers;
    std::uint32_t place;
  };

  [[nodiscard]] Mask in_order(Mask qubits) const {
    Mask bits = 0;
    for (; qubits != 0; qubits &= qubits - 1) bits |= Mask{1} << bits_[std::countr_zero(qubits)];
    return bits;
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

  void begin_step(StepKind kind, const Split& split) {
    const std::size_t first = kind == StepKind::signs ? out_.signs.size() : out_.terms.size();
    out_.steps.push_back({kind, 0, pattern_of(split), {static_cast<int>(first), 0}});
    ++out_.stages.back().steps.count;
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
  }

  Schedule& out_;
  std::array<int, hal::max_simulated_qubits> bits_{};
  std::vector<Split> waiting_;
  Mask waiting_reads_ = 0;
};

}  // namespace

void write_stage(Schedule& out, const Frame& frame, const QubitOrder& order,
                 const std::vector<Placed>& gates) {
  // In a small state, the thread's upper bits tell the rows apart.
  const auto direction = [&](int bit) {
    return bit < std::ssize(order) ? frame.directions[order[bit]] : swizzled(bit);
  };
  hal::Stage& stage = out.stages.emplace_back();
  stage.steps.first = static_cast<int>(out.steps.size());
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
  writer.write_diagonals();
}

}  // namespace qferry::detail
