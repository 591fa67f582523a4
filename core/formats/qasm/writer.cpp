#include "core/formats/qasm/writer.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "core/base/text.hpp"
#include "core/circuit/expression.hpp"
#include "core/circuit/gates.hpp"
#include "core/circuit/state.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

constexpr std::string_view word_prefix = "pauli_";

/// Those that the language or its stdgates.inc has.
constexpr std::array standard_gates{"id",    "x",  "y",   "z",   "h",   "s",  "sdg",   "t",
                                    "tdg",   "sx", "rx",  "ry",  "rz",  "p",  "cx",    "cy",
                                    "cz",    "cp", "crx", "cry", "crz", "ch", "swap",  "ccx",
                                    "cswap", "cu", "u1",  "u2",  "u3",  "U",  "gphase"};

std::string qasm_name(const Instruction& gate) {
  if (gate.name == "pauli_rotation") return concat(word_prefix, gate.word);
  if (gate.name == "global_phase") return "gphase";
  return gate.name == "u" ? "U" : gate.name;
}

/// The gate as standard ones.
std::vector<Instruction> unfolded(const Instruction& gate) {
  std::vector<Instruction> gates;
  for (const auto& [kind, qubits, target, angle, axis] : primitives_of(gate)) {
    if (kind == Primitive::Kind::rotation) {
      gates.push_back({concat('r', "xyz"[static_cast<int>(axis)]), {angle}, {target}, qubits});
    } else if (kind == Primitive::Kind::flip) {
      gates.push_back(qubits.empty() ? Instruction{"x", {}, {target}}
                                     : Instruction{"cx", {}, {qubits[0], target}});
    } else if (qubits.empty()) {
      gates.push_back({"global_phase", {angle / -2}});
    } else if (kind == Primitive::Kind::phase) {
      gates.push_back({"p", {angle / -2}, {qubits.back()}, {qubits.begin(), qubits.end() - 1}});
    } else {
      std::vector<Instruction> ladder;
      for (const int qubit : std::span{qubits}.subspan(1))
        ladder.push_back({"cx", {}, {qubit, qubits[0]}});
      gates.insert(gates.end(), ladder.begin(), ladder.end());
      gates.push_back({"rz", {angle}, {qubits[0]}});
      gates.insert(gates.end(), ladder.rbegin(), ladder.rend());
    }
  }
  return gates;
}

/// Without its semicolon.
std::string call_of(const Instruction& gate, Spelling spelling) {
  std::string text = gate.controls.empty() ? "" : concat("ctrl(", gate.controls.size(), ") @ ");
  text.append(gate.is_inverse ? "inv @ " : "").append(qasm_name(gate));
  std::vector<std::string> angles;
  angles.reserve(gate.angles.size());
  for (const Expression& angle : gate.angles) angles.push_back(text_of(angle, spelling));
  if (!angles.empty()) text += '(' + comma_separated(angles) + ')';
  const char* gap = " ";
  for (const auto* qubits : {&gate.controls, &gate.qubits}) {
    for (const int qubit : *qubits) {
      text.append(std::exchange(gap, ", "))
          .append(spelling == Spelling::qasm ? "q[" + std::to_string(qubit) + ']'
                                             : 'q' + std::to_string(qubit));
    }
  }
  return text;
}

std::string definition_of(const Instruction& like) {
  const GateKind& kind = *find_gate(like.name);
  Instruction formal{.name = like.name, .word = like.word};
  for (int k = 0; k < kind.angles; ++k) formal.angles.push_back(symbol(hal::Opcode::feature, k));
  formal.qubits.resize(kind.qubits == GateKind::any ? like.word.size() : kind.qubits);
  std::iota(formal.qubits.begin(), formal.qubits.end(), 0);
  std::string text = call_of(formal, Spelling::qasm_in_gate) + " {\n";
  for (const Instruction& gate : unfolded(formal))
    text += "  " + call_of(gate, Spelling::qasm_in_gate) + ";\n";
  return text + '}';
}

}  // namespace

std::optional<Instruction> gate_defined_by(std::string_view name, std::string_view definition) {
  Instruction gate{std::string{name}};
  if (name.starts_with(word_prefix))
    gate = {.name = "pauli_rotation", .word = std::string{name.substr(word_prefix.size())}};
  const bool is_ours = find_gate(gate.name) != nullptr && gate.name != "unitary" &&
                       gate.word.size() <= Circuit::max_qubits &&
                       gate.word.find_first_not_of("XYZ") == std::string::npos;
  return is_ours && definition_of(gate) == definition ? std::optional{gate} : std::nullopt;
}

}  // namespace detail

std::string Circuit::to_qasm() const {
  using namespace detail;
  if (state_->start) {
    throw InvalidArgument{concat("OpenQASM cannot say that a circuit starts with ",
                                 state_->start->name(),
                                 "; write its without_start(), and give the "
                                 "start again when you read it")};
  }
  std::string head = "OPENQASM 3.0;\ninclude \"stdgates.inc\";\n";
  const auto declare = [&](hal::Opcode kind, int count) {
    for (int k = 0; k < count; ++k)
      head += "input float[64] " + text_of(symbol(kind, k), Spelling::qasm) + ";\n";
  };
  declare(hal::Opcode::feature, state_->features);
  declare(hal::Opcode::weight, state_->weights);

  std::string body = concat("qubit[", state_->qubits, "] q;\n");
  std::set<std::string> known{standard_gates.begin(), standard_gates.end()};
  CircuitSize size;  // what is written must be within the limits of what is read
  const auto write = [&](Instruction gate) {
    if (gate.name == "pauli_rotation" && gate.word.empty()) {
      gate = {"global_phase", {gate.angles[0] / -2}, {}, gate.controls, gate.is_inverse};
    }
    size = size.with(gate);
    if (known.insert(qasm_name(gate)).second) head += "gate " + definition_of(gate) + '\n';
    body += call_of(gate, Spelling::qasm) + ";\n";
  };
  for (const Instruction& gate : state_->gates) {
    if (gate.name == "unitary") {
      std::ranges::for_each(unfolded(gate), write);
    } else {
      write(gate);
    }
  }
  return head + body;
}

}  // namespace qferry
