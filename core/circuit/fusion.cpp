#include "core/circuit/fusion.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace qferry::detail {
namespace {

/// One thread multiplies a gate's factors, so a longer run is cut.
constexpr std::size_t max_factors = 64;

hal::Factor factor_of(const Primitive& gate, int angle) {
  hal::Factor factor{{1, 0, 0, 0}, angle, -1, gate.axis};
  if (angle >= 0) return factor;
  const double half = gate.angle.number().value() / 2;
  const auto along = [&](hal::Axis axis) { return gate.axis == axis ? std::sin(half) : 0; };
  factor.fixed = {std::cos(half), along(hal::Axis::x), along(hal::Axis::y), along(hal::Axis::z)};
  return factor;
}

Fused fused_of(const Primitive& gate, int angle, const Cone& cone) {
  Fused own{Fused::Kind::gate, 0, gate.target < 0 ? 0 : Mask{1} << cone.position_of(gate.target)};
  for (const int qubit : gate.qubits) own.reads |= Mask{1} << cone.position_of(qubit);
  if (gate.kind == Primitive::Kind::flip) return {Fused::Kind::flip, own.reads, own.target};
  if (gate.kind == Primitive::Kind::parity) own.kind = Fused::Kind::parity;
  if (gate.kind == Primitive::Kind::phase) {
    const bool is_sign = std::abs(gate.angle.number().value_or(0)) == 2 * std::numbers::pi;
    if (is_sign) return {Fused::Kind::sign, own.reads, 0};
    own.kind = own.reads == 0 ? Fused::Kind::parity : Fused::Kind::phase;
  }
  own.factors = {factor_of(gate, angle)};
  return own;
}

/// Makes `earlier` the product of both, if they are alike. They are on the same qubits.
bool absorb(Fused& earlier, const Fused& later) {
  if (earlier.factors.empty() || later.factors.empty() || earlier.factors.size() == max_factors)
    return false;
  // On a single qubit, all that has factors is a rotation.
  const Mask qubits = later.reads | later.target;
  const bool are_alike = earlier.kind == later.kind && earlier.target == later.target;
  if (!are_alike && !std::has_single_bit(qubits)) return false;
  if (!are_alike) earlier = {Fused::Kind::gate, 0, qubits, std::move(earlier.factors)};
  earlier.factors.push_back(later.factors.front());
  return true;
}

}  // namespace

int Fused::sums() const {
  if (std::ranges::none_of(factors, [](const auto& each) { return each.angle >= 0; })) return 0;
  return kind == Kind::gate ? 3 : 1;
}

std::vector<Fused> fuse(const Lowered& circuit, const Cone& cone) {
  std::vector<Fused> gates;
  // For each qubit, how many gates there were after its latest.
  std::array<std::size_t, hal::max_simulated_qubits> ends{};
  for (const int index : cone.primitives) {
    Fused gate = fused_of(circuit.primitives[index], circuit.angle_of[index], cone);
    const Mask qubits = gate.reads | gate.target;
    std::size_t end = qubits == 0 ? gates.size() : 0;
    for (Mask left = qubits; left != 0; left &= left - 1)
      end = std::max(end, ends[std::countr_zero(left)]);
    Fused* latest = end == 0 ? nullptr : &gates[end - 1];
    if (latest && (latest->reads | latest->target) == qubits && absorb(*latest, gate)) continue;
    gates.push_back(std::move(gate));
    for (Mask left = qubits; left != 0; left &= left - 1)
      ends[std::countr_zero(left)] = gates.size();
  }
  return gates;
}

}  // namespace qferry::detail
