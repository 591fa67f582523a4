#include "core/circuit/schedule.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <utility>

#include "core/circuit/stage_writer.hpp"

namespace qferry::detail {
namespace {

using Waiting = std::deque<const Fused*>;

/// How many gates a search passes over. It keeps compiling linear in the circuit's length.
constexpr std::size_t max_passed_over = 1024;
/// Every tile has the lowest qubits, so that a pass moves memory in runs of 64 bytes or more.
constexpr Mask lowest_qubits = 7;
/// Keeps the parts of a large state's sums smaller than the state.
constexpr int max_sums_a_pass = 512;

/// Removes, in order, each gate that `accept` takes among those that nothing left must precede.
template <class Accept>
void take_ready(Waiting& waiting, Mask all_qubits, Accept accept) {
  Mask changed = 0;
  Mask read = 0;
  std::size_t kept = 0;
  std::size_t seen = 0;
  for (; seen < waiting.size() && changed != all_qubits && kept < max_passed_over; ++seen) {
    const Fused& gate = *waiting[seen];
    const bool is_ready = ((gate.reads | gate.target) & changed) == 0 && (gate.target & read) == 0;
    if (is_ready && accept(gate)) continue;
    changed |= gate.target;
    read |= gate.reads;
    waiting[kept++] = &gate;
  }
  waiting.erase(waiting.begin() + static_cast<int>(kept), waiting.begin() + static_cast<int>(seen));
}

void append_qubits(QubitOrder& order, Mask qubits) {
  for (; qubits != 0; qubits &= qubits - 1) order.push_back(std::countr_zero(qubits));
}

/// `chosen`, with the top qubits of `tile` to make four.
Mask filled_registers(Mask chosen, Mask tile) {
  while (std::popcount(chosen) < hal::register_qubits) chosen |= std::bit_floor(tile & ~chosen);
  return chosen;
}

/// Takes the gates of one stage. X and CX gates take effect only at its end. Until then each qubit
/// is the parity of some of the stage's own, which is all that a rotation about Z needs to know.
class StagePicker {
 public:
  StagePicker(const Frame& frame, Mask registers) : next{frame}, chosen{registers} {
    for (int qubit = 0; qubit < hal::max_simulated_qubits; ++qubit)
      parities_[qubit] = Mask{1} << qubit;
  }

  bool accept(const Fused& gate) {
    if (gate.kind == Fused::Kind::flip) {
      flip(gate);
      flipped |= gate.target;
    } else if (gate.kind == Fused::Kind::parity) {
      Mask reads = 0;
      for (Mask left = gate.reads; left != 0; left &= left - 1)
        reads ^= parities_[std::countr_zero(left)];
      gates.push_back({&gate, reads, std::popcount(gate.reads & negated_) % 2 == 1});
    } else {
      if (std::popcount(chosen | gate.target) > hal::register_qubits ||
          !are_plain(gate.reads | gate.target, gate.target)) {
        return false;
      }
      chosen |= gate.target;
      gates.push_back({&gate, gate.reads, false});
    }
    return true;
  }

  /// Whether `qubits` are still the stage's own, and no other qubit depends on `target`.
  [[nodiscard]] bool are_plain(Mask qubits, Mask target) const {
    for (int qubit = 0; qubit < hal::max_simulated_qubits; ++qubit) {
      const Mask own = Mask{1} << qubit;
      if ((qubits & own) != 0 ? parities_[qubit] != own : (parities_[qubit] & target) != 0)
        return false;
    }
    return (qubits & negated_) == 0;
  }

  Frame next;
  Mask chosen;
  Mask flipped = 0;
  std::vector<Placed> gates;

 private:
  void flip(const Fused& gate) {
    const int target = std::countr_zero(gate.target);
    if (gate.reads == 0 || (gate.reads & negated_) != 0) negated_ ^= gate.target;
    if (gate.reads == 0) {
      next.origin ^= next.directions[target];
    } else {
      next.directions[std::countr_zero(gate.reads)] ^= next.directions[target];
      parities_[target] ^= parities_[std::countr_zero(gate.reads)];
    }
  }

  std::array<Mask, hal::max_simulated_qubits> parities_{};
  Mask negated_ = 0;
};

/// Up to four qubits whose directions reach different banks, for neighbouring threads. They are
/// from the `first` choice as far as may be.
Mask lane_qubits(const Frame& frame, Mask first, Mask second) {
  Mask lanes = 0;
  std::vector<unsigned> basis;
  for (Mask qubits : {first, second}) {
    for (; qubits != 0; qubits &= qubits - 1) {
      const int qubit = std::countr_zero(qubits);
      unsigned bank = frame.directions[qubit] % 16;
      for (const unsigned earlier : basis) bank = std::min(bank, bank ^ earlier);
      if (bank == 0) continue;
      basis.push_back(bank);
      lanes |= Mask{1} << qubit;
    }
  }
  return lanes;
}

/// Phases take a step for each set of register qubits that they read. So those that read any, and
/// that no later gate of the stage needs, go back to wait for other registers. The first `kept`
/// have waited once already. Gives how many went.
std::size_t postpone_phases(StagePicker& picker, Mask registers, std::size_t kept,
                            Waiting& waiting) {
  const std::size_t before = waiting.size();
  Mask changed = picker.flipped;
  for (std::size_t i = picker.gates.size(); i-- > kept;) {
    const Fused& gate = *picker.gates[i].gate;
    changed |= gate.target;
    const bool is_phase = gate.kind == Fused::Kind::parity || gate.kind == Fused::Kind::phase;
    if (is_phase && (gate.reads & changed) == 0 && (gate.reads & registers) != 0)
      waiting.push_front(std::exchange(picker.gates[i].gate, nullptr));
  }
  std::erase_if(picker.gates, [](const Placed& each) { return each.gate == nullptr; });
  return waiting.size() - before;
}

/// The first and the last stage are at the edge: their threads lie in the order of memory. In the
/// others the `unreached` qubits come last, so that whole waves can rest.
void write_pass(Schedule& out, Waiting& gates, Mask tile, Mask all_qubits, Mask& unreached) {
  const auto order_of = [&](Mask registers, Mask lanes, Mask last) {
    const Mask rest = tile & ~registers & ~lanes;
    QubitOrder order;
    for (const Mask qubits : {registers, lanes, rest & ~last, rest & last, all_qubits & ~tile})
      append_qubits(order, qubits);
    return order;
  };
  const Mask edge = filled_registers(0, tile);
  hal::Pass& pass = out.passes.emplace_back();
  pass.stages.first = static_cast<int>(out.stages.size());
  pass.terms.first = static_cast<int>(out.terms.size());
  const QubitOrder at_edge = order_of(edge, 0, 0);
  std::ranges::copy(at_edge, pass.qubits);

  Frame frame;
  int bit = 0;
  for (Mask left = tile; left != 0; left &= left - 1)
    frame.directions[std::countr_zero(left)] = swizzled(bit++);
  std::size_t postponed = 0;
  for (bool is_first = true, is_last = false; !is_last; is_first = false) {
    StagePicker picker{frame, is_first ? edge : 0};
    take_ready(gates, all_qubits, [&](const Fused& gate) { return picker.accept(gate); });
    const Mask registers = filled_registers(picker.chosen, tile);
    is_last = gates.empty() && registers == edge && picker.are_plain(all_qubits, 0);
    if (!is_last) postponed = postpone_phases(picker, registers, postponed, gates);
    unreached &= ~picker.flipped;
    for (const Placed& each : picker.gates) unreached &= ~each.gate->target;
    const Mask threads = tile & ~registers;
    const Mask lanes = lane_qubits(frame, threads & ~unreached, threads & unreached);
    write_stage(out, frame, is_first || is_last ? at_edge : order_of(registers, lanes, unreached),
                picker.gates, unreached);
    frame = picker.next;
  }
}

}  // namespace

Schedule schedule(const std::vector<Fused>& gates, int qubits) {
  const Mask all_qubits = (Mask{1} << std::max(qubits, hal::register_qubits)) - 1;
  Waiting waiting;
  for (const Fused& gate : gates) waiting.push_back(&gate);
  Schedule out;
  Mask unreached = all_qubits;
  if (qubits <= hal::circuit_tile_qubits) {
    write_pass(out, waiting, all_qubits, all_qubits, unreached);
    return out;
  }
  while (out.passes.empty() || !waiting.empty()) {
    Waiting taken;
    Mask tile = lowest_qubits;
    int sums = 0;
    take_ready(waiting, all_qubits, [&](const Fused& gate) {
      if (std::popcount(tile | gate.target) > hal::circuit_tile_qubits ||
          sums + gate.sums() > max_sums_a_pass) {
        return false;
      }
      tile |= gate.target;
      sums += gate.sums();
      taken.push_back(&gate);
      return true;
    });
    while (std::popcount(tile) < hal::circuit_tile_qubits) tile |= tile + 1;
    write_pass(out, taken, tile, all_qubits, unreached);
  }
  return out;
}

}  // namespace qferry::detail
