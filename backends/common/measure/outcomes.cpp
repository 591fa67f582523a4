// Probabilities of basis states, and draws from them.
#include "backends/common/each_item.hpp"
#include "backends/common/samples.hpp"
#include "core/base/mixed.hpp"
#include "core/hal/measure.hpp"

namespace qferry::hal {
namespace {

/// Of an amplitude, or the value itself in a matrix of sums.
QFERRY_KERNEL_INLINE double probability_at(const Matrix& values, std::int64_t row,
                                           std::int64_t col) {
  const std::int64_t at = row * values.row_stride + col;
  if (values.dtype == DType::float64) return static_cast<const double*>(values.data)[at];
  const Complex<double> amplitude = values.dtype == DType::complex64
                                        ? widened(static_cast<Complex<float>*>(values.data)[at])
                                        : static_cast<Complex<double>*>(values.data)[at];
  return real_overlap(amplitude, amplitude);
}

struct MeasureOutcome {
  MeasureOutcomes args;

  [[nodiscard]] std::int64_t count() const { return args.sums.rows * args.sums.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t line = item / args.sums.cols;
    const std::int64_t part = item - line * args.sums.cols;
    const std::int64_t outcome = spread_bits(line, args.measured.qubits, args.measured.count);
    // The part's number fills the lowest of the other qubits, and the item goes through the rest.
    std::uint64_t rest = args.measured.others;
    std::uint64_t first = outcome;
    for (std::int64_t bit = 1; bit < args.sums.cols; bit *= 2, rest &= rest - 1)
      first |= (part & bit) != 0 ? rest & ~(rest - 1) : 0;
    double sum = 0;
    std::uint64_t subset = 0;
    do {
      sum += probability_at(args.states, line >> args.measured.count, first | subset);
      subset = (subset - rest) & rest;
    } while (subset != 0);
    set_value(args.sums, line, part, 0, sum);
  }
};

struct ApplyOutcome {
  ApplyOutcomes args;

  [[nodiscard]] std::int64_t count() const { return args.states.rows * args.states.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t row = item / args.states.cols;
    const std::int64_t col = item - row * args.states.cols;
    std::int64_t outcome = 0;
    for (int k = 0; k < args.measured.count; ++k)
      outcome |= (col >> args.measured.qubits[k] & 1) << k;
    const double factor = 2 * value_at(args.cotangents, row, outcome);
    for (int part = 0; part < 2; ++part)
      set_value(args.adjoints, row, col, part, factor * value_at(args.states, row, col, part));
  }
};

struct SumRunOfNeighbours {
  SumNeighbours args;

  [[nodiscard]] std::int64_t count() const { return args.sums.rows * args.sums.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t row = item / args.sums.cols;
    const std::int64_t col = item - row * args.sums.cols;
    double sum = 0;
    for (int k = 0; k < held_amplitudes; ++k)
      sum += probability_at(args.values, row, col * held_amplitudes + k);
    set_value(args.sums, row, col, 0, sum);
  }
};

struct DrawShot {
  DrawShots args;

  [[nodiscard]] std::int64_t count() const { return args.shots.rows * args.shots.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t row = item / args.shots.cols;
    const std::int64_t shot = item - row * args.shots.cols;
    using detail::mixed;
    static_cast<std::int64_t*>(args.shots.data)[scalar_offset(args.shots, row, shot)] =
        draw(row, mixed(mixed(mixed(0, args.seed), args.first_row + row), shot));
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE std::int64_t draw(std::int64_t row, std::uint64_t bits) const {
    const int top = (args.qubits - 1) / register_qubits;
    std::int64_t end = args.levels.cols;
    std::int64_t index = 0;
    double left = static_cast<double>(bits >> 11) * 0x1p-53;
    for (int level = top; level >= 0; --level) {
      const std::int64_t length = args.states.cols >> (register_qubits * level);
      const std::int64_t choices = level == top ? length : held_amplitudes;
      end -= length;
      const auto weight = [&](std::int64_t k) {
        return level == 0 ? probability_at(args.states, row, index * held_amplitudes + k)
                          : probability_at(args.levels, row, end + index * held_amplitudes + k);
      };
      if (level == top) {
        double total = 0;
        for (std::int64_t k = 0; k < choices; ++k) total += weight(k);
        if (std::isnan(total)) return -1;
        left *= total;
      }
      // If rounding leaves something over, the last outcome that can occur takes it.
      std::int64_t chosen = 0;
      double passed = 0;
      for (std::int64_t k = 0; k < choices && passed <= left; ++k) {
        if (weight(k) == 0) continue;
        left -= passed;
        passed = weight(k);
        chosen = k;
      }
      index = index * held_amplitudes + chosen;
    }
    return index;
  }
};

const EachItem<MeasureOutcome> measure_outcomes_kernel;
const EachItem<ApplyOutcome> apply_outcomes_kernel;
const EachItem<SumRunOfNeighbours> sum_neighbours_kernel;
const EachItem<DrawShot> draw_shots_kernel;

}  // namespace
}  // namespace qferry::hal
