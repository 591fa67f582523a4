// Angles, and their derivatives in one parameter.
#pragma once

#include "backends/common/samples.hpp"
#include "core/hal/circuit.hpp"

namespace qferry::hal {

struct Dual {
  double value;
  double slope;
};

/// The chain rule. What does not depend on the parameter has no slope, however steep it is.
QFERRY_KERNEL_INLINE double chained(double outer, double inner) {
  return inner == 0 ? 0 : outer * inner;
}

QFERRY_KERNEL_INLINE Dual of_one(Opcode op, double x) {
  switch (op) {
    case Opcode::sin: return {std::sin(x), std::cos(x)};
    case Opcode::cos: return {std::cos(x), -std::sin(x)};
    case Opcode::tan: return {std::tan(x), 1 + std::tan(x) * std::tan(x)};
    case Opcode::arcsin: return {std::asin(x), 1 / std::sqrt((1 - x) * (1 + x))};
    case Opcode::arccos: return {std::acos(x), -1 / std::sqrt((1 - x) * (1 + x))};
    case Opcode::arctan: return {std::atan(x), 1 / (1 + x * x)};
    case Opcode::exp: return {std::exp(x), std::exp(x)};
    case Opcode::log: return {std::log(x), 1 / x};
    case Opcode::abs: return {std::fabs(x), x == 0 ? 0 : std::copysign(1.0, x)};
    default: return {-x, -1};
  }
}

QFERRY_KERNEL_INLINE Dual of_two(Opcode op, Dual a, Dual b) {
  switch (op) {
    case Opcode::add: return {a.value + b.value, a.slope + b.slope};
    case Opcode::subtract: return {a.value - b.value, a.slope - b.slope};
    case Opcode::multiply:
      return {a.value * b.value, chained(b.value, a.slope) + chained(a.value, b.slope)};
    case Opcode::divide:
      return {a.value / b.value, (a.slope - chained(a.value / b.value, b.slope)) / b.value};
    default: break;
  }
  const double power = std::pow(a.value, b.value);
  const double by_base = b.value == 0 ? 0 : b.value * std::pow(a.value, b.value - 1);
  const double by_exponent = power == 0 ? 0 : power * std::log(a.value);
  return {power, chained(by_base, a.slope) + chained(by_exponent, b.slope)};
}

/// The slope is in the feature or weight, as `kind` says, of that `column`.
QFERRY_KERNEL_INLINE Dual evaluate(const Code* code, Range range, const Parameters& parameters,
                                   std::int64_t row, Opcode kind, std::int64_t column) {
  Dual stack[max_stack_depth];
  int depth = 0;
  Dual top{};  // apart from the rest, so that a lone symbol needs no memory
  for (int i = 0; i < range.count; ++i) {
    const Code step = code[range.first + i];
    if (step.op >= Opcode::add) {
      // NOLINTNEXTLINE(clang-analyzer-core.*): core has put two operands before it
      const Dual below = stack[--depth];
      top = of_two(step.op, step.is_swapped ? top : below, step.is_swapped ? below : top);
    } else if (step.op >= Opcode::negate) {
      const Dual outer = of_one(step.op, top.value);
      top = {outer.value, chained(outer.slope, top.slope)};
    } else {
      if (i > 0) stack[depth++] = top;
      top = {step.number, step.op == kind && step.column == column ? 1.0 : 0.0};
      if (step.op == Opcode::feature) top.value = value_at(parameters.samples, row, step.column);
      if (step.op == Opcode::weight) top.value = value_at(parameters.weights, row, step.column);
    }
  }
  return top;
}

QFERRY_KERNEL_INLINE Complex<double> half_angle(const HalfAngles& angles, int angle,
                                                std::int64_t row) {
  const std::int64_t at = angle < angles.per_row
                              ? angle * angles.rows + row
                              : angles.per_row * angles.rows + (angle - angles.per_row);
  return static_cast<const Complex<double>*>(angles.values.data)[at];
}

}  // namespace qferry::hal
