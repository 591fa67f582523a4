// From angles to the matrices of fused gates, and back.
#include <numbers>

#include "backends/common/circuit/expressions.hpp"
#include "backends/common/each_item.hpp"

namespace qferry::hal {
namespace {

using Turn = Quaternion<double>;

QFERRY_KERNEL_INLINE Turn product_of(const Turn& a, const Turn& b) {
  return {
      a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z, a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
      a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x, a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w};
}

QFERRY_KERNEL_INLINE Turn turn_of(const Factor& factor, const HalfAngles& angles,
                                  std::int64_t row) {
  if (factor.angle < 0) return factor.fixed;
  const auto [cosine, sine] = half_angle(angles, factor.angle, row);
  return {cosine, factor.axis == Axis::x ? sine : 0, factor.axis == Axis::y ? sine : 0,
          factor.axis == Axis::z ? sine : 0};
}

QFERRY_KERNEL_INLINE float angle_bits(const Turn& phase) {
  const double angle = std::rint(std::atan2(-phase.z, phase.w) * (half_turn / std::numbers::pi));
  return float_with_bits(
      std::isnan(angle) ? 0 : static_cast<std::uint32_t>(static_cast<std::int64_t>(angle)));
}

struct FuseGate {
  FuseGates args;

  [[nodiscard]] std::int64_t count() const { return args.coefficients.values.cols / 4; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t term = item / args.angles.rows;
    const std::int64_t row = item - term * args.angles.rows;
    const Range own = args.program.terms[term].factors;
    Turn all = turn_of(args.program.factors[own.first], args.angles, row);
    for (int i = own.first + 1; i < own.first + own.count; ++i)
      all = product_of(turn_of(args.program.factors[i], args.angles, row), all);
    const Matrix& values = args.coefficients.values;
    const std::int64_t at = term * args.coefficients.term_step + row * args.coefficients.row_step;
    if (values.dtype == DType::float64) {
      static_cast<Turn*>(values.data)[at] = all;
    } else {
      const bool keeps_angle = runs_on_gpu && !args.program.terms[term].is_gate;
      const float x = keeps_angle ? angle_bits(all) : static_cast<float>(all.x);
      static_cast<Quaternion<float>*>(values.data)[at] = {
          static_cast<float>(all.w), x, static_cast<float>(all.y), static_cast<float>(all.z)};
    }
  }
};

/// The sums after a rotation are twice the derivatives in its angle, for each axis. As a vector,
/// they turn back with it, and so give those of the rotation before.
struct FactorGradient {
  FactorGradients args;

  [[nodiscard]] std::int64_t count() const { return args.terms.count * args.angles.rows; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t rows = args.angles.rows;
    const std::int64_t row = item % rows;
    const Term term = args.program.terms[args.terms.first + item / rows];
    if (term.sum < 0) return;
    const auto sum = [&](int which) { return row_sum(args.sums, (term.sum + which) * rows + row); };
    Turn sums = term.is_gate ? Turn{0, sum(0), sum(1), sum(2)} : Turn{0, 0, 0, sum(0)};
    for (int i = term.factors.first + term.factors.count - 1; i >= term.factors.first; --i) {
      const Factor& factor = args.program.factors[i];
      if (factor.angle >= 0) {
        const double along = factor.axis == Axis::x   ? sums.x
                             : factor.axis == Axis::y ? sums.y
                                                      : sums.z;
        double& gradient = static_cast<double*>(args.gradients.data)[factor.variable * rows + row];
        gradient = (args.accumulates ? gradient : 0) + along / 2;
      }
      if (i == term.factors.first) break;
      const Turn turn = turn_of(factor, args.angles, row);
      sums = product_of({turn.w, -turn.x, -turn.y, -turn.z}, product_of(sums, turn));
    }
  }
};

const EachItem<FuseGate> fuse_kernel;
const EachItem<FactorGradient> factor_gradients_kernel;

}  // namespace
}  // namespace qferry::hal
