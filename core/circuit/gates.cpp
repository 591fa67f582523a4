#include "core/circuit/gates.hpp"

#include <algorithm>
#include <array>
#include <numbers>

namespace qferry::detail {
namespace {

using hal::Axis;
using std::numbers::pi;
using To = const Lowering&;
using Given = const Instruction&;
using Qubits = std::span<const int>;

void x_gate(To to, Given /*gate*/, Qubits q) { to.flip(q[0]); }

void y_gate(To to, Given /*gate*/, Qubits q) {
  to.rotate(Axis::y, pi, q[0]);
  to.phase(pi / 2);
}

void hadamard(To to, int qubit) {
  to.euler(pi, pi / 2, 0, qubit);
  to.phase(pi / 2);
}
void h_gate(To to, Given /*gate*/, Qubits q) { hadamard(to, q[0]); }

template <int Eighths>
void fixed_phase(To to, Given /*gate*/, Qubits q) {
  to.where(q[0]).phase(Eighths * pi / 4);
}
void p_gate(To to, Given gate, Qubits q) { to.where(q[0]).phase(gate.angles[0]); }

template <int Sign>
void root_of_x(To to, Given /*gate*/, Qubits q) {
  to.rotate(Axis::x, Sign * pi / 2, q[0]);
  to.phase(Sign * pi / 4);
}

template <char... Letters>
void about(To to, Given gate, Qubits q) {
  to.pauli_rotation(gate.angles[0], std::string{Letters...}, q);
}

void any_turn(To to, const Expression& theta, const Expression& phi, const Expression& lambda,
              int qubit) {
  to.euler(lambda, theta, phi, qubit);
  to.phase(phi / 2);
  to.phase(lambda / 2);
}
void u2_gate(To to, Given gate, Qubits q) {
  any_turn(to, pi / 2, gate.angles[0], gate.angles[1], q[0]);
}
/// A fourth angle is a phase.
void u_gate(To to, Given gate, Qubits q) {
  any_turn(to, gate.angles[0], gate.angles[1], gate.angles[2], q[0]);
  if (gate.angles.size() == 4) to.phase(gate.angles[3]);
}

void r_gate(To to, Given gate, Qubits q) {
  to.rotate(Axis::z, -gate.angles[1], q[0]);
  to.rotate(Axis::x, gate.angles[0], q[0]);
  to.rotate(Axis::z, gate.angles[1], q[0]);
}

void swap_gate(To to, Given /*gate*/, Qubits q) { to.exchange(q[0], q[1]); }

void iswap_gate(To to, Given /*gate*/, Qubits q) {
  to.pauli_rotation(pi / 2, "ZZ", q);
  to.phase(pi / 4);
  to.exchange(q[0], q[1]);
}

void dcx_gate(To to, Given /*gate*/, Qubits q) {
  to.where(q[0]).flip(q[1]);
  to.where(q[1]).flip(q[0]);
}

void ecr_gate(To to, Given /*gate*/, Qubits q) {
  to.pauli_rotation(pi / 2, "ZX", q);
  to.flip(q[0]);
}

/// XX + YY, or XX - YY, between rotations about Z.
template <int Sign>
void exchange_gate(To to, Given gate, Qubits q) {
  const int turned = q[Sign > 0 ? 0 : 1];
  to.rotate(Axis::z, Sign * gate.angles[1], turned);
  to.pauli_rotation(gate.angles[0] / 2, "XX", q);
  to.pauli_rotation(Sign * gate.angles[0] / 2, "YY", q);
  to.rotate(Axis::z, -Sign * gate.angles[1], turned);
}

/// Toffoli gates up to phases. Where all controls but the last are 1, the target gets Y if the last
/// is 1 and else Z; with three controls, each of those times i.
void relative_toffoli(To to, Given /*gate*/, Qubits q) {
  const Lowering inner = q.size() == 4 ? to.where(q[0]).where(q[1]) : to.where(q[0]);
  const Lowering innermost = inner.where(q[q.size() - 2]);
  inner.where(q.back()).phase(pi);
  innermost.rotate(Axis::x, -pi, q.back());
  if (q.size() == 4) inner.phase(pi / 2);
}

// clang-format off
constexpr auto gate_kinds = std::to_array<GateKind>({
    {"id", 0, 1, [](To, Given, Qubits) {}},
    {"global_phase", 1, 0, [](To to, Given gate, Qubits) { to.phase(gate.angles[0]); }},
    {"x", 0, 1, x_gate}, {"cx", 0, 2, x_gate, 1}, {"ccx", 0, 3, x_gate, 2},
    {"y", 0, 1, y_gate}, {"cy", 0, 2, y_gate, 1},
    {"z", 0, 1, fixed_phase<4>}, {"cz", 0, 2, fixed_phase<4>, 1}, {"ccz", 0, 3, fixed_phase<4>, 2},
    {"h", 0, 1, h_gate}, {"ch", 0, 2, h_gate, 1},
    {"s", 0, 1, fixed_phase<2>}, {"cs", 0, 2, fixed_phase<2>, 1},
    {"sdg", 0, 1, fixed_phase<-2>}, {"csdg", 0, 2, fixed_phase<-2>, 1},
    {"t", 0, 1, fixed_phase<1>}, {"tdg", 0, 1, fixed_phase<-1>},
    {"sx", 0, 1, root_of_x<1>}, {"csx", 0, 2, root_of_x<1>, 1}, {"c3sx", 0, 4, root_of_x<1>, 3},
    {"sxdg", 0, 1, root_of_x<-1>},
    {"rx", 1, 1, about<'X'>}, {"crx", 1, 2, about<'X'>, 1},
    {"ry", 1, 1, about<'Y'>}, {"cry", 1, 2, about<'Y'>, 1},
    {"rz", 1, 1, about<'Z'>}, {"crz", 1, 2, about<'Z'>, 1},
    {"p", 1, 1, p_gate}, {"cp", 1, 2, p_gate, 1}, {"u1", 1, 1, p_gate}, {"cu1", 1, 2, p_gate, 1},
    {"r", 2, 1, r_gate}, {"u2", 2, 1, u2_gate},
    {"u", 3, 1, u_gate}, {"cu", 4, 2, u_gate, 1}, {"u3", 3, 1, u_gate}, {"cu3", 3, 2, u_gate, 1},
    {"swap", 0, 2, swap_gate}, {"cswap", 0, 3, swap_gate, 1},
    {"iswap", 0, 2, iswap_gate}, {"dcx", 0, 2, dcx_gate}, {"ecr", 0, 2, ecr_gate},
    {"rxx", 1, 2, about<'X', 'X'>}, {"ryy", 1, 2, about<'Y', 'Y'>},
    {"rzz", 1, 2, about<'Z', 'Z'>}, {"rzx", 1, 2, about<'Z', 'X'>},
    {"xx_plus_yy", 2, 2, exchange_gate<1>}, {"xx_minus_yy", 2, 2, exchange_gate<-1>},
    {"rccx", 0, 3, relative_toffoli}, {"rcccx", 0, 4, relative_toffoli},
    {"pauli_rotation", 1, GateKind::any,
     [](To to, Given gate, Qubits q) { to.pauli_rotation(gate.angles[0], gate.word, q); }},
    {"unitary", 0, GateKind::any, [](To to, Given gate, Qubits q) { to.unitary(gate.matrix, q); }},
});
// clang-format on

}  // namespace

std::span<const GateKind> gate_table() { return gate_kinds; }

const GateKind* find_gate(std::string_view name) {
  const auto* found = std::ranges::find(gate_kinds, name, &GateKind::name);
  return found == gate_kinds.end() ? nullptr : found;
}

std::vector<Primitive> primitives_of(const Instruction& gate) {
  const GateKind& kind = *find_gate(gate.name);
  std::vector<int> controls = gate.controls;
  controls.insert(controls.end(), gate.qubits.begin(), gate.qubits.begin() + kind.controls);
  std::vector<Primitive> primitives;
  kind.lower({primitives, std::move(controls)}, gate, Qubits{gate.qubits}.subspan(kind.controls));
  if (gate.is_inverse) {
    std::ranges::reverse(primitives);
    for (Primitive& each : primitives) each.angle = -each.angle;
  }
  return primitives;
}

}  // namespace qferry::detail
