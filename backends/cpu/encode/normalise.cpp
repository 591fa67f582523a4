// Squares are summed in double, in a fixed order, so that no thread count changes a row's bits.
#include <array>
#include <vector>

#include "backends/common/samples.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/base/dtype.hpp"
#include "core/hal/encode.hpp"

namespace qferry::hal::cpu {
namespace {

constexpr int segment_qubits = 16;  // a longer row is shared among threads
constexpr std::int64_t segment_length = std::int64_t{1} << segment_qubits;
constexpr std::int64_t prefetched_length = 1 << 14;  // two such rows fit a core's own cache
constexpr int run_length = 64;
constexpr int lanes = 16;

// Exact factors that bring any finite row's squares into double's range.
constexpr double shrink = 0x1p-600;
constexpr double stretch = 0x1p600;

struct PaddedArgs : EncodeArgs {
  double pad_with;
};

/// Sums of squares at three scales, of which at least one neither overflows nor loses digits.
/// The outer two are worked out only where the plain sum is not safe.
struct Squares {
  double shrunk = 0;
  double plain = 0;
  double stretched = 0;

  static bool is_safe(double sum) { return sum > 0x1p-900 && sum < 0x1p900; }
  void add(const Squares& other) {
    shrunk += other.shrunk;
    plain += other.plain;
    stretched += other.stretched;
  }
};

/// An amplitude is value x first x second: their product alone could overflow.
struct Scaling {
  double first;
  double second;
};

Scaling scaling_of(const Squares& sums, StatusWord status, std::int64_t row) {
  if (Squares::is_safe(sums.plain)) return {1, 1 / std::sqrt(sums.plain)};
  const bool tiny = sums.plain < 1;
  const double sum = tiny ? sums.stretched : sums.shrunk;
  if (sum > 0 && std::isfinite(sum)) return {tiny ? stretch : shrink, 1 / std::sqrt(sum)};
  report(status, row, sum == 0 ? Fault::zero_norm : fault_of(sum));
  return {1, not_a_number<double>};
}

/// Reads a row in runs, which hides its strides and its end from the arithmetic.
class RowReader {
 public:
  RowReader(const PaddedArgs& args, std::int64_t row)
      : samples_{args.samples},
        row_{row},
        parts_{detail::is_complex(samples_.dtype) ? 2 : 1},
        pad_with_{args.pad_with},
        padded_cols_{pad_with_ == 0 ? samples_.cols : args.states.cols} {}

  /// Real numbers in an element.
  [[nodiscard]] int parts() const { return parts_; }

  /// Shows `use` a pointer to `length` x parts() neighbouring values, with the padding and then
  /// zeros past the row's end.
  template <class Use>
  void with_run(std::int64_t col, int length, const Use& use) const {
    const std::int64_t at = (row_ * samples_.row_stride + col) * parts_;
    const bool in_place = samples_.col_stride == 1 && col + length <= samples_.cols;
    const DType scalar = detail::scalar_type(samples_.dtype);
    if (in_place && scalar == DType::float32)
      return use(static_cast<const float*>(samples_.data) + at);
    std::array<double, std::size_t{2} * run_length> gathered;
    const bool is_double = in_place && scalar == DType::float64;
    if (!is_double) gather(col, length, gathered.data());
    use(is_double ? static_cast<const double*>(samples_.data) + at : gathered.data());
  }

  /// Asks for the same columns of the next row, so that reading it overlaps writing this one.
  void prefetch(std::int64_t col, std::int64_t length) const {
    if (samples_.col_stride != 1 || samples_.cols > prefetched_length || row_ + 1 == samples_.rows)
      return;
    visit_scalars(samples_.dtype, samples_.data, [&](const auto* data) {
      constexpr int per_cache_line = 64 / sizeof *data;
      const auto* next = data + (row_ + 1) * samples_.row_stride * parts_;
      const std::int64_t end = std::min(col + length, samples_.cols) * parts_;
      for (std::int64_t i = col * parts_; i < end; i += per_cache_line)
        __builtin_prefetch(next + i, 0, 2);
    });
  }

  [[nodiscard]] Squares segment_squares(std::int64_t first_col) const {
    const double plain = sum_squares(first_col, 1);
    if (Squares::is_safe(plain)) return {plain * shrink * shrink, plain, plain * stretch * stretch};
    return {sum_squares(first_col, shrink), plain, sum_squares(first_col, stretch)};
  }

 private:
  void gather(std::int64_t col, int length, double* values) const {
    const auto count = static_cast<int>(std::clamp<std::int64_t>(samples_.cols - col, 0, length));
    if (count < length) std::fill_n(values, length * parts_, 0.0);
    for (std::int64_t i = count; i < length && col + i < padded_cols_; ++i)
      values[i * parts_] = pad_with_;
    if (count == 0) return;
    visit_scalars(samples_.dtype, samples_.data, [&](const auto* data) {
      const std::int64_t step = samples_.col_stride * parts_;
      const auto* first = data + row_ * samples_.row_stride * parts_ + col * step;
      for (int part = 0; part < parts_; ++part) {
        for (int i = 0; i < count; ++i)
          values[i * parts_ + part] = static_cast<double>(first[i * step + part]);
      }
    });
  }

  [[nodiscard]] double sum_squares(std::int64_t first_col, double factor) const {
    // Named vectors, because the compiler would keep an array of sums in memory.
    using Four = double __attribute__((vector_size(32)));
    Four first{};
    Four second{};
    Four third{};
    Four fourth{};
    const auto add = [factor](Four& sum, const auto* values) {
      Four scaled{values[0], values[1], values[2], values[3]};
      scaled *= factor;
      sum += scaled * scaled;
    };
    const std::int64_t end = std::min(padded_cols_, first_col + segment_length);
    for (std::int64_t col = first_col; col < end; col += run_length) {
      const int length = end - col <= lanes ? lanes : run_length;
      with_run(col, length, [&](const auto* values) {
        for (int i = 0; i < length * parts_; i += lanes) {
          add(first, values + i);
          add(second, values + i + 4);
          add(third, values + i + 8);
          add(fourth, values + i + 12);
        }
      });
    }
    const Four total = (first + second) + (third + fourth);
    return (total[0] + total[1]) + (total[2] + total[3]);
  }

  const Matrix& samples_;
  std::int64_t row_;
  int parts_;
  double pad_with_;
  std::int64_t padded_cols_;
};

template <class Real>
void write_segment(const PaddedArgs& args, const States<Real>& states, std::int64_t row,
                   std::int64_t first_col, Scaling scaling) {
  const RowReader reader{args, row};
  const auto scaled = [scaling](double value) {
    return static_cast<Real>(value * scaling.first * scaling.second);
  };
  const std::int64_t end = std::min(args.states.cols, first_col + segment_length);
  const std::int64_t length = std::min<std::int64_t>(run_length, args.states.cols);
  for (std::int64_t col = first_col; col < end; col += run_length) {
    std::array<Complex<Real>, run_length> run;
    const auto put = [&](std::int64_t i, Real re, Real im) {
      run[i].re = re;
      run[i].im = im;
    };
    reader.prefetch(col, length);
    reader.with_run(col, static_cast<int>(length), [&](const auto* values) {
      if (reader.parts() == 2) {
        for (std::int64_t i = 0; i < length; ++i)
          put(i, scaled(values[2 * i]), scaled(values[2 * i + 1]));
      } else {
        const Real zero = scaled(0);  // NaN in a bad row
        for (std::int64_t i = 0; i < length; ++i) put(i, scaled(values[i]), zero);
      }
    });
    states.write(row, col, run.data(), length);
  }
}

template <class Real>
void normalise_short_rows(const PaddedArgs& args, const States<Real>& states) {
  for_each_segment(args.states.rows, args.qubits, args.qubits, [&](std::int64_t row, std::int64_t) {
    const Squares sums = RowReader{args, row}.segment_squares(0);
    write_segment(args, states, row, 0, scaling_of(sums, args.status, row));
  });
}

/// A few rows at a time: enough segments for every thread, and few enough to stay in cache.
template <class Real>
void normalise_long_rows(const PaddedArgs& args, const States<Real>& states) {
  const std::int64_t segments = args.states.cols / segment_length;
  const std::int64_t group_rows =
      std::max<std::int64_t>(1, std::int64_t{8} * detail::thread_count() / segments);
  std::vector<Squares> partial(static_cast<std::size_t>(group_rows * segments));
  std::vector<Scaling> scalings(static_cast<std::size_t>(group_rows));
  for (std::int64_t first = 0; first < args.states.rows; first += group_rows) {
    const std::int64_t rows = std::min(group_rows, args.states.rows - first);
    for_each_segment(rows, args.qubits, segment_qubits, [&](std::int64_t row, std::int64_t col) {
      partial[row * segments + col / segment_length] =
          RowReader{args, first + row}.segment_squares(col);
    });
    for (std::int64_t row = 0; row < rows; ++row) {
      Squares sums;
      for (std::int64_t i = 0; i < segments; ++i) sums.add(partial[row * segments + i]);
      scalings[row] = scaling_of(sums, args.status, first + row);
    }
    for_each_segment(rows, args.qubits, segment_qubits, [&](std::int64_t row, std::int64_t col) {
      write_segment(args, states, first + row, col, scalings[row]);
    });
  }
}

void normalise(const Normalise& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    const States<Real> states{args.states, true};
    if (args.qubits <= segment_qubits) {
      normalise_short_rows({args, args.pad_with}, states);
    } else {
      normalise_long_rows({args, args.pad_with}, states);
    }
  });
}

const Registration normalise_kernels{normalise};

}  // namespace

}  // namespace qferry::hal::cpu
