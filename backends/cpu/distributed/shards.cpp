#include <array>

#include "backends/common/distributed/shards.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/hal/distributed.hpp"

namespace qferry::hal::cpu {
namespace {

constexpr std::int64_t run_length = 256;
constexpr std::int64_t segment_length = 64 * run_length;

/// Calls `work(amplitudes, row, first_col, end_col)` for each segment of `rows` rows, on all
/// threads.
template <class Work>
void for_each_stretch(const Matrix& states, std::int64_t rows, std::int64_t cols,
                      const Work& work) {
  const std::int64_t segments = (cols + segment_length - 1) / segment_length;
  const std::int64_t grain = std::max<std::int64_t>(1, segment_length / cols);
  visit_precision(states.dtype, [&]<class Real>(Real /*zero*/) {
    detail::parallel_for(rows * segments, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const std::int64_t first = i % segments * segment_length;
        work(Amplitudes<Real>{static_cast<Real*>(states.data)}, i / segments, first,
             std::min(first + segment_length, cols));
      }
    });
  });
}

void sum_squares(const SumSquares& args) {
  const std::int64_t tiles = args.sums.rows / args.samples.rows;
  detail::parallel_for(args.sums.rows, 4, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      double own[SquareSums::count] = {};
      add_squares(args.samples, i / tiles, i % tiles, 0, 1, own);
      std::ranges::copy(own, static_cast<double*>(args.sums.data) + i * SquareSums::count);
    }
  });
}

void turn_rows(const TurnRows& args) {
  for_each_stretch(args.states, args.states.rows, args.states.cols,
                   [&](auto amplitudes, std::int64_t row, std::int64_t first, std::int64_t end) {
                     const std::int64_t length = std::min(run_length, end - first);
                     std::array<Complex<double>, run_length> low;
                     for (std::int64_t i = 0; i < length; ++i)
                       low[i] = turned({1, 0}, args.factors, row, i);
                     for (std::int64_t col = first; col < end; col += length) {
                       const Complex<double> high =
                           turned(first_factor(args.factors, row), args.factors, row, col);
                       const std::int64_t at = row * args.states.row_stride + col;
                       for (std::int64_t i = 0; i < length; ++i)
                         amplitudes.set(at + i, amplitudes.at(at + i) * (low[i] * high));
                     }
                   });
}

void mix_rows(const MixRows& args) {
  for (std::int64_t gap = 1; gap < args.states.rows; gap *= 2) {
    const std::int64_t distance = gap * args.states.cols;
    for_each_stretch(
        args.states, args.states.rows / (2 * gap), distance,
        [&](auto amplitudes, std::int64_t group, std::int64_t first, std::int64_t end) {
          for (std::int64_t i = first; i < end; ++i)
            mix_pair(amplitudes, 2 * group * distance + i, distance);
        });
  }
}

void write_scaled(const WriteScaled& args) {
  const Matrix& states = args.states;
  for_each_stretch(states, states.rows, states.cols,
                   [&](auto amplitudes, std::int64_t row, std::int64_t first, std::int64_t end) {
                     for (std::int64_t col = first; col < end; ++col) {
                       amplitudes.set(
                           row * states.row_stride + col,
                           scaled_sample(args.samples, args.pad_with, args.factors, row, col));
                     }
                   });
}

const Registration shards_kernels{sum_squares, turn_rows, mix_rows, write_scaled};

}  // namespace

}  // namespace qferry::hal::cpu
