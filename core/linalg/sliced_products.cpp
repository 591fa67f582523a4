#include "core/linalg/sliced_products.hpp"

#include <algorithm>

#include "core/base/dtype.hpp"
#include "core/hal/blas.hpp"
#include "core/hal/slices.hpp"

namespace qferry::detail {
namespace {

using hal::product_count;
using hal::slice_count;

/// The real numbers that share a scale. The products that are left out come to at most 2.4e-10 for
/// each, and the pieces' errors do not add up, since their scales' squares come to at most 1.
constexpr std::int64_t piece_length = 8192;
/// The products of this many rows wait to be added up. It is also the step of a triangle's edge.
constexpr std::int64_t strip_rows = 1024;

/// The library is fastest on whole vectors.
std::int64_t rounded_up(std::int64_t count) { return (count + 15) / 16 * 16; }

int parts_of(DType dtype) { return is_complex(dtype) ? 2 : 1; }

struct Shapes {
  explicit Shapes(const SlicedProducts::Sizes& sizes)
      : left{sizes.tile.rows,
             slice_count * std::min(piece_length, rounded_up(sizes.width * parts_of(sizes.dtype)))},
        right{rounded_up(sizes.tile.cols * parts_of(sizes.dtype)), left.cols},
        products{product_count * std::min(strip_rows, left.rows), right.rows} {}

  Shape left;
  Shape right;
  Shape products;
};

hal::Span<float> scales_from(const ViewState& scales, std::int64_t first) {
  return {static_cast<float*>(scales.data) + first,
          static_cast<std::size_t>(scales.shape.cols - first)};
}

}  // namespace

bool SlicedProducts::Sizes::suit(Device device) const {
  return backend_of(device).facts().has_byte_products && scalar_type(dtype) == DType::float32 &&
         width * parts_of(dtype) >= 512 && std::min(tile.rows, tile.cols) >= 256;
}

std::size_t SlicedProducts::Sizes::bytes() const {
  const Shapes shapes{*this};
  return (shapes.left.rows + shapes.right.rows) * (shapes.left.cols + sizeof(float)) +
         dense_bytes(shapes.products, DType::int32);
}

SlicedProducts::SlicedProducts(Operation& op, const Sizes& sizes)
    : op_{op}, parts_{parts_of(sizes.dtype)} {
  const Shapes shapes{sizes};
  const auto side = [&](Shape shape) {
    return Side{op.scratch(shape, DType::int8), op.scratch({1, shape.rows}, DType::float32)};
  };
  left_ = side(shapes.left);
  right_ = side(shapes.right);
  products_ = op.scratch(shapes.products, DType::int32);
}

SlicedProducts::Side SlicedProducts::cut(Side memory, const ViewState& rows, bool is_right) const {
  memory.slices.shape = {is_right ? rounded_up(rows.shape.rows * parts_) : rows.shape.rows,
                         slice_count * rounded_up(rows.shape.cols * parts_)};
  op_.launch(hal::SliceRows{matrix_of(rows), is_right, matrix_of(memory.slices),
                            scales_from(memory.scales, 0)});
  return memory;
}

void SlicedProducts::multiply_strip(const Side& left, const Side& right, std::int64_t first_row,
                                    const hal::Matrix& overlaps, bool adds) const {
  const auto rows = static_cast<int>(overlaps.rows);
  const auto cols = static_cast<int>(rounded_up(overlaps.cols * parts_));
  const hal::Batch products{{products_.data, DType::int32, rows, cols, cols, 1},
                            product_count,
                            std::int64_t{rows} * cols};
  for (int weight = 0; weight < product_count; ++weight) {
    // Left digit k goes with right digit weight - k, counting both from the highest.
    const int first = std::max(0, weight - (slice_count - 1));
    const int count = std::min(weight, slice_count - 1) - first + 1;
    const auto panel = [&](const ViewState& slices, std::int64_t row, int length, int place) {
      const std::int64_t slice = slices.shape.cols / slice_count;
      return hal::Panel{region_of(slices).at(row, place * slice), DType::int8,
                        static_cast<int>(count * slice), length,
                        static_cast<int>(slices.strides.row)};
    };
    op_.launch(hal::Gemm{panel(right.slices, 0, cols, slice_count - 1 - (weight - first)),
                         panel(left.slices, first_row, rows, first),
                         {static_cast<std::int32_t*>(products_.data) + weight * products.stride,
                          DType::int32, cols, rows, cols},
                         false});
  }
  op_.launch(hal::SumSlices{products, scales_from(left.scales, first_row),
                            scales_from(right.scales, 0), overlaps, adds});
}

void SlicedProducts::multiply(const ViewState& left, const ViewState& right,
                              const ViewState& overlaps, bool is_diagonal, bool adds) const {
  const auto [rows, width] = left.shape;
  for (std::int64_t done = 0; done < width; done += piece_length / parts_) {
    const std::int64_t count = std::min(piece_length / parts_, width - done);
    const Side left_piece = cut(left_, slice_columns(left, done, count), false);
    const Side right_piece = cut(right_, slice_columns(right, done, count), true);
    for (std::int64_t first = 0; first < rows; first += strip_rows) {
      hal::Matrix strip = matrix_of(overlaps, first, std::min(strip_rows, rows - first));
      if (is_diagonal) strip.cols = first + strip.rows;
      multiply_strip(left_piece, right_piece, first, strip, adds || done > 0);
    }
  }
}

}  // namespace qferry::detail
