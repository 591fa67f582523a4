#include "core/circuit/lowered.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/circuit/expression.hpp"
#include "core/circuit/gates.hpp"

namespace qferry::detail {
namespace {

using hal::Opcode;

/// Other libraries write a rotation about ZZ as CX, RZ, CX. As one gate it commutes with more, and
/// so light cones stay narrow.
bool closes_parity(std::vector<Primitive>& before, const Primitive& gate) {
  if (gate.kind != Primitive::Kind::flip || gate.qubits.empty() || before.size() < 2) return false;
  const Primitive& opening = before[before.size() - 2];
  std::vector<int>& word = before.back().qubits;
  if (opening.kind != gate.kind || opening.qubits != gate.qubits || opening.target != gate.target ||
      before.back().kind != Primitive::Kind::parity) {
    return false;
  }
  if (std::ranges::count(word, gate.target) != 0 && std::erase(word, gate.qubits[0]) == 0)
    word.push_back(gate.qubits[0]);
  before.erase(before.end() - 2);
  return true;
}

class AngleCoder {
 public:
  /// Gives the angle's number, and adds the summands of a new one.
  int add(const Expression& angle, std::vector<std::vector<Summand>>& summands) {
    const auto first = static_cast<int>(code.size());
    found_.clear();
    write(node_of(angle), 1);
    Key key;
    for (const hal::Code& step : std::span{code}.subspan(first))
      key.emplace_back(step.op, step.is_swapped, step.column, step.number);
    const auto [known, is_new] = numbers_.try_emplace(std::move(key), expressions.size());
    if (is_new) {
      expressions.push_back({first, static_cast<int>(code.size()) - first});
      summands.push_back(found_);
    } else {
      code.resize(first);
    }
    return known->second;
  }

  std::vector<hal::Code> code;
  std::vector<hal::Range> expressions;

 private:
  using Key = std::vector<std::tuple<Opcode, bool, int, double>>;
  using Scale = std::optional<double>;

  /// What the node multiplies its two operands by, if it is linear in them.
  static std::optional<std::pair<double, double>> factors_of(const Node& node) {
    const auto is_number = [](const auto& operand) { return operand->op == Opcode::number; };
    if (node.op == Opcode::negate) return {{-1, 0}};
    if (node.op == Opcode::add) return {{1, 1}};
    if (node.op == Opcode::subtract) return {{1, -1}};
    if (node.op == Opcode::multiply && is_number(node.left)) return {{0, node.left->number}};
    if (node.op == Opcode::multiply && is_number(node.right)) return {{node.right->number, 0}};
    if (node.op == Opcode::divide && is_number(node.right)) return {{1 / node.right->number, 0}};
    return std::nullopt;
  }

  /// `scale` is unset inside a summand.
  void write(const Node& node, Scale scale) {
    const auto first = static_cast<int>(code.size());
    const auto factors = scale ? factors_of(node) : std::nullopt;
    const bool is_swapped = node.right && node.right->size > node.left->size;
    for (const bool is_right : {is_swapped, !is_swapped}) {
      const auto& operand = is_right ? node.right : node.left;
      if (!operand) continue;
      write(*operand,
            factors ? Scale{*scale * (is_right ? factors->second : factors->first)} : Scale{});
    }
    code.push_back({node.number, node.column, node.op, is_swapped});
    if (scale && !factors) note_summand(first, *scale);
  }

  void note_summand(int first, double scale) {
    std::set<std::pair<Opcode, int>> parameters;
    for (const hal::Code& step : std::span{code}.subspan(first)) {
      if (step.op == Opcode::feature || step.op == Opcode::weight)
        parameters.emplace(step.op, step.column);
    }
    for (const auto& [kind, column] : parameters)
      found_.push_back({kind, column, {first, static_cast<int>(code.size()) - first}, scale});
  }

  std::vector<Summand> found_;
  std::map<Key, int> numbers_;
};

}  // namespace

Lowered::Lowered(const CircuitParts& circuit)
    : qubits{circuit.qubits},
      features{circuit.features},
      weights{circuit.weights},
      is_named_map{circuit.is_named_map},
      repeats{circuit.repeats} {
  std::vector<Primitive> global_phases;
  for (const Instruction& gate : circuit.gates) {
    for (Primitive& part : primitives_of(gate)) {
      if (part.kind == Primitive::Kind::phase && part.qubits.empty()) {
        global_phases.push_back(std::move(part));
      } else if (!closes_parity(primitives, part)) {
        primitives.push_back(std::move(part));
      }
    }
  }
  primitives.insert(primitives.end(), global_phases.begin(), global_phases.end());

  AngleCoder coder;
  angle_of.assign(primitives.size(), -1);
  for (const bool has_features : {true, false}) {
    for (std::size_t i = 0; i < primitives.size(); ++i) {
      const Expression& angle = primitives[i].angle;
      if (!angle.number() && (node_of(angle).features > 0) == has_features)
        angle_of[i] = coder.add(angle, summands);
    }
    if (has_features) angles_with_features = static_cast<int>(summands.size());
  }
  code = tables.add(coder.code);
  expressions = tables.add(coder.expressions);
}

std::shared_ptr<const Lowered> lowered_of(const CircuitState& circuit) {
  return circuit.compiled("lowered", [&] { return Lowered{circuit}; });
}

}  // namespace qferry::detail
