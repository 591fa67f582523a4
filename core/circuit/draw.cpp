#include <algorithm>

#include "core/base/text.hpp"
#include "core/circuit/gates.hpp"
#include "core/circuit/state.hpp"

namespace qferry {
namespace detail {
namespace {

constexpr std::size_t max_drawn_gates = 500;
constexpr std::size_t max_angle_length = 40;

/// What stands on each wire, in ASCII. Empty for none.
using DrawnColumn = std::vector<std::string>;

std::string label_of(const Instruction& gate, int own_controls) {
  std::string label = gate.name.substr(gate.name == "c3sx" ? 2 : own_controls);
  for (char& letter : label) letter = letter < 'a' ? letter : static_cast<char>(letter - 'a' + 'A');
  if (gate.name == "pauli_rotation") label = "R";
  std::vector<std::string> angles;
  for (const Expression& angle : gate.angles) {
    std::string& text = angles.emplace_back(angle.to_string());
    if (text.size() > max_angle_length) text.replace(max_angle_length, text.size(), "...");
  }
  return concat(label, angles.empty() ? "" : "(" + comma_separated(angles) + ")",
                gate.is_inverse ? "^-1" : "");
}

/// Puts it in the first column after all the gates on the wires that it spans.
void place_gate(const Instruction& gate, std::vector<DrawnColumn>& columns,
                std::vector<std::size_t>& next) {
  std::vector<int> wires = gate.qubits;
  wires.insert(wires.end(), gate.controls.begin(), gate.controls.end());
  if (wires.empty()) return;
  const auto [low, high] = std::ranges::minmax(wires);
  const std::size_t at = *std::max_element(next.begin() + low, next.begin() + high + 1);
  std::fill(next.begin() + low, next.begin() + high + 1, at + 1);
  DrawnColumn& column = at < columns.size() ? columns[at] : columns.emplace_back(next.size());
  std::fill(column.begin() + low, column.begin() + high + 1, "|");
  for (const int wire : wires) column[wire] = "*";
  const int controls = find_gate(gate.name)->controls;
  const std::string label = label_of(gate, controls);
  const int targets = static_cast<int>(gate.qubits.size()) - controls;
  for (int k = 0; k < targets; ++k) {
    std::string& text = column[gate.qubits[controls + k]] = label;
    if (!gate.word.empty()) text.insert(1, 1, gate.word[k]);
    if (targets > 1) text += concat(':', k);
  }
}

}  // namespace
}  // namespace detail

std::string Circuit::draw(int width) const {
  using namespace detail;
  const std::size_t drawn = std::min(state_->gates.size(), max_drawn_gates);
  std::vector<DrawnColumn> columns;
  if (state_->start) columns.emplace_back(state_->qubits, concat('[', state_->start->name(), ']'));
  std::vector<std::size_t> next(state_->qubits, columns.size());
  for (std::size_t i = 0; i < drawn; ++i) place_gate(state_->gates[i], columns, next);

  std::string text;
  std::vector<std::string> lines(state_->qubits);
  const auto start_lines = [&] {
    for (int qubit = 0; qubit < state_->qubits; ++qubit) {
      lines[qubit] = concat('q', qubit, ": ");
      lines[qubit].resize(std::to_string(state_->qubits - 1).size() + 3, ' ');
      lines[qubit] += '-';
    }
    return lines.front().size();
  };
  const auto end_lines = [&] {
    for (const std::string& line : lines) text += line + '\n';
  };
  const std::size_t margin = start_lines();
  for (const DrawnColumn& column : columns) {
    const std::size_t length = std::ranges::max(column, {}, &std::string::size).size() + 2;
    const std::size_t used = lines.front().size();
    if (used > margin && std::cmp_greater(used + length, width)) {
      end_lines();
      text += '\n';
      start_lines();
    }
    for (int qubit = 0; qubit < state_->qubits; ++qubit)
      lines[qubit].append(column[qubit]).append(length - column[qubit].size(), '-');
  }
  end_lines();
  if (drawn < state_->gates.size())
    text += concat("... and ", state_->gates.size() - drawn, " more gates\n");
  text.pop_back();
  return text;
}

}  // namespace qferry
