#include "backends/common/each_item.hpp"
#include "backends/common/samples.hpp"
#include "core/hal/encode.hpp"

namespace qferry::hal {
namespace {

struct TurnAmplitude {
  ShiftPhase args;

  [[nodiscard]] std::int64_t count() const { return args.states.rows * args.states.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const Matrix& states = args.states;
    const std::int64_t row = item / states.cols;
    const std::int64_t col = item % states.cols;
    const Complex<double> turned =
        Complex<double>{value_at(states, row, col), value_at(states, row, col, 1)} *
        Complex<double>{args.factor.re, args.factor.im};
    set_value(states, row, col, 0, turned.re);
    set_value(states, row, col, 1, turned.im);
  }
};

const EachItem<TurnAmplitude> shift_phase_kernel;

}  // namespace
}  // namespace qferry::hal
