// From features and weights to angles, and back.
#include "backends/common/circuit/expressions.hpp"
#include "backends/common/each_item.hpp"

namespace qferry::hal {
namespace {

struct EvaluateAngle {
  EvaluateAngles args;

  [[nodiscard]] std::int64_t count() const { return args.angles.values.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t rows = args.angles.rows;
    const std::int64_t shared = item - args.angles.per_row * rows;
    const std::int64_t angle = shared < 0 ? item / rows : args.angles.per_row + shared;
    const std::int64_t row = shared < 0 ? item - angle * rows : 0;
    const Dual found =
        evaluate(args.code, args.expressions[angle], args.parameters, row, Opcode::number, -1);
    static_cast<Complex<double>*>(args.angles.values.data)[item] = {std::cos(found.value / 2),
                                                                    std::sin(found.value / 2)};
  }
};

struct CheckRow {
  CheckRows args;

  [[nodiscard]] std::int64_t count() const { return args.angles.rows; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t row) const {
    const Parameters& given = args.parameters;
    double health = 1;
    for (std::int64_t col = 0; col < given.samples.cols; ++col) {
      const double value = value_at(given.samples, row, col);
      if (std::isfinite(value)) continue;
      report(args.status, row, fault_of(value));
      health = not_a_number<double>;
    }
    double cosines = 0;
    QFERRY_UNROLL_BY(16)
    for (int angle = 0; angle < args.angles.count; ++angle)
      cosines += half_angle(args.angles, angle, row).re;
    if (std::isnan(cosines)) {
      Fault cause = args.angle_fault;
      for (std::int64_t col = 0; col < given.weights.cols; ++col) {
        if (!std::isfinite(value_at(given.weights, row, col))) cause = Fault::bad_weight;
      }
      report(args.status, row, cause);
      health = not_a_number<double>;
    }
    static_cast<double*>(args.health.data)[row] = health;
  }
};

struct ParameterGradient {
  ParameterGradients args;

  [[nodiscard]] std::int64_t count() const { return args.gradients.rows * args.gradients.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t rows = args.gradients.rows;
    const std::int64_t col = item / rows;
    const std::int64_t row = item - col * rows;
    const auto* of_factors = static_cast<const double*>(args.factor_gradients.data);
    const double health = static_cast<const double*>(args.health.data)[row];
    double sum = health * (args.accumulates ? value_at(args.gradients, row, col) : 0);
    const Range own = args.uses_of[col];
    for (int i = own.first; i < own.first + own.count; ++i) {
      const ParameterUse use = args.parameter_uses[i];
      double slope = 1;  // of the parameter itself
      if (use.code.count > 1)
        slope = evaluate(args.code, use.code, args.parameters, row, args.kind, col).slope;
      if (!std::isfinite(slope)) {
        report(args.status, row, Fault::bad_slope);
        slope = not_a_number<double>;
      }
      sum += use.scale * slope * of_factors[use.variable * rows + row];
    }
    set_value(args.gradients, row, col, 0, sum);
  }
};

const EachItem<EvaluateAngle> angles_kernel;
const EachItem<CheckRow> check_kernel;
const EachItem<ParameterGradient> parameter_gradients_kernel;

}  // namespace
}  // namespace qferry::hal
