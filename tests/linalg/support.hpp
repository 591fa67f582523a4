// Real matrices in any layout on any device, and matrices whose factors are known.
#pragma once

#include <cmath>
#include <numeric>

#include "tests/support/support.hpp"

namespace qferry::test {

inline constexpr std::array real_types{DType::float32, DType::float64};

inline double real_bound(DType dtype) { return dtype == DType::float32 ? 1e-5 : 1e-13; }

/// Elements from one matrix, row and column to the next.
struct Steps {
  const char* name;
  std::int64_t matrix;
  Strides within;
};

inline std::array<Steps, 5> layouts_of(Shape shape, std::int64_t count) {
  const auto [rows, cols] = shape;
  return {Steps{"row-major", rows * cols, {cols, 1}},
          {"column-major with gaps", (rows + 3) * cols + 5, {1, rows + 3}},
          {"row-major with gaps", rows * (cols + 1), {cols + 1, 1}},
          {"interleaved", 1, {count, count * rows}},
          {"backwards", -rows * cols, {-cols, -1}}};
}

/// A batch on the host, with a marker in every place that is not set.
class Laid {
 public:
  static constexpr double marker = -777;

  Laid(Shape matrix_shape, std::int64_t matrices, Steps layout)
      : shape{matrix_shape}, count{matrices}, steps_{layout} {
    std::int64_t size = 1;
    for (const auto& [step, length] : {std::pair{layout.matrix, count},
                                       {layout.within.row, shape.rows},
                                       {layout.within.col, shape.cols}}) {
      size += std::abs(step) * (length - 1);
      origin_ -= std::min<std::int64_t>(step, 0) * (length - 1);
    }
    memory = {{1, size + 1}, std::vector(size + 1, marker)};
  }

  double& at(std::int64_t index, std::int64_t row, std::int64_t col) {
    return memory.values.at(origin_ + index * steps_.matrix + row * steps_.within.row +
                            col * steps_.within.col);
  }

  /// Calls `use(matrices)` on a copy in `dtype`, in the device's memory or the host's, and takes
  /// back what it leaves there.
  template <class Use>
  void lend(const Stream& stream, DType dtype, bool on_host, const Use& use) {
    const auto as_type = [&]<class Real>(Real /*zero*/) {
      Rows<Real> copy = memory.as<Real>();
      if (on_host) {
        use(Matrices{host_view(copy.values.data() + origin_, shape, steps_.within), count,
                     steps_.matrix});
        memory = copy.template as<double>();
        return;
      }
      const Array array{stream, copy};
      {
        const auto access = array.access<Real>(stream);
        use(Matrices{device_view(stream.device(), access.data() + origin_, shape, steps_.within),
                     count, steps_.matrix});
      }
      memory = read_reals(array);
    };
    dtype == DType::float32 ? as_type(0.0F) : as_type(0.0);
  }

  Shape shape;
  std::int64_t count;
  Rows<double> memory;

 private:
  Steps steps_;
  std::int64_t origin_ = 0;
};

/// A lower factor whose entries are multiples of 1/16, so that float32 holds its square exactly.
inline Rows<double> random_factor(std::mt19937_64& random, std::int64_t order) {
  Rows<double> factor{{order, order}};
  for (std::int64_t row = 0; row < order; ++row) {
    for (std::int64_t col = 0; col < row; ++col)
      factor.at(row, col) = (static_cast<double>(random() % 9) - 4) / 16;
    factor.at(row, row) = 3 + static_cast<double>(random() % 16) / 16;
  }
  return factor;
}

/// An entry of the factor times its transpose.
inline double square_of(const Rows<double>& factor, std::int64_t row, std::int64_t col) {
  return std::inner_product(factor.row(row).begin(), factor.row(row).end(), factor.row(col).begin(),
                            0.0);
}

}  // namespace qferry::test
