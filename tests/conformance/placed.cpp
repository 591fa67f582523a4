#include "tests/conformance/placed.hpp"

#include <cstring>

namespace qferry::test {
namespace {

constexpr std::byte untouched{0x5a};

/// Calls `use` with a zero of the C++ type.
template <class Use>
void visit_type(DType dtype, const Use& use) {
  const auto try_each = [&](auto... zeros) {
    return ((dtype == dtype_of<decltype(zeros)> && (use(zeros), true)) || ...);
  };
  ASSERT_TRUE(try_each(std::uint8_t{}, std::int32_t{}, std::int64_t{}, 0.0F, 0.0, Complex64{},
                       Complex128{}))
      << "the table has no values of " << dtype;
}

template <class T>
constexpr bool is_complex_type = std::is_same_v<T, Complex64> || std::is_same_v<T, Complex128>;

}  // namespace

std::vector<Entry>& conformance_table() {
  static std::vector<Entry> table;
  return table;
}

std::vector<double> Values::real_row(std::int64_t index) const {
  std::vector<double> parts;
  for (const Complex128 value : row(index)) parts.push_back(value.real());
  return parts;
}

Values values_of(Shape shape, DType dtype,
                 const std::function<Complex128(std::int64_t, std::int64_t)>& value_at) {
  Values matrix{{shape}, dtype};
  for (std::int64_t i = 0; i < std::ssize(matrix.values); ++i)
    matrix.values[i] = value_at(i / shape.cols, i % shape.cols);
  return matrix;
}

Values random_values(std::mt19937_64& random, Shape shape, DType dtype) {
  const auto eighths = [&] {
    const double size = static_cast<double>(random() % 16 + 1) / 8;
    return random() % 2 == 0 ? size : -size;
  };
  return values_of(shape, dtype, [&](std::int64_t /*row*/, std::int64_t /*col*/) -> Complex128 {
    if (dtype == complex_like(dtype)) return {eighths(), eighths()};
    return dtype == real_like(dtype) ? eighths() : static_cast<double>(random() % 7 + 1);
  });
}

Placed::Placed(const Stream& stream, const Values& values, Memory memory, Layout layout)
    : stream_{stream}, values_{values} {
  const auto [rows, cols] = values.shape;
  const std::array<Strides, 4> strides{{{cols, 1}, {1, rows + 1}, {2 * cols + 3, 2}, {-cols, -1}}};
  strides_ = strides.at(memory == Memory::array ? 0 : static_cast<std::size_t>(layout));
  origin_ = 1 + (strides_.col < 0 ? rows * cols : 0);
  bytes_.assign(size_of({rows + 2, 2 * cols + 3}, values.dtype), untouched);
  visit_type(values.dtype, [&]<class T>(T typed) {
    for (std::int64_t i = 0; i < std::ssize(values.values); ++i) {
      if constexpr (is_complex_type<T>) {
        typed = static_cast<T>(values.values[i]);
      } else {
        typed = static_cast<T>(values.values[i].real());
      }
      std::memcpy(element(i), &typed, sizeof typed);
    }
  });
  if (memory == Memory::array) array_ = Array{stream, view()};
  if (memory != Memory::device) return;
  block_.emplace(stream, bytes_.size());
  copy_into(stream, host_view(std::span{bytes_}), *block_).wait();
}

std::byte* Placed::element(std::int64_t index) {
  const std::int64_t cols = values_.shape.cols;
  const std::int64_t at = origin_ + index / cols * strides_.row + index % cols * strides_.col;
  return &bytes_.at(at * size_of(values_.dtype));
}

View Placed::view() {
  if (array_) return *array_;
  const std::size_t offset = origin_ * size_of(values_.dtype);
  if (!block_) return {&bytes_.at(offset), values_.dtype, values_.shape, strides_, std::nullopt};
  // As a user's own pointer, which only the stream orders.
  const auto access = block_->write(stream_);
  return {access.data() + offset, values_.dtype, values_.shape, strides_, stream_.device()};
}

Values Placed::read() {
  if (block_) copy_into(stream_, *block_, host_view(std::span{bytes_})).wait();
  if (array_) {
    const View host{&bytes_.at(origin_ * size_of(values_.dtype)), values_.dtype, values_.shape,
                    strides_, std::nullopt};
    static_cast<void>(copy_into(stream_, *array_, host));
  }
  const std::vector<std::byte> seen = bytes_;
  visit_type(values_.dtype, [&]<class T>(T typed) {
    for (std::int64_t i = 0; i < std::ssize(values_.values); ++i) {
      std::memcpy(&typed, element(i), sizeof typed);
      if constexpr (is_complex_type<T>) {
        values_.values[i] = typed;
      } else {
        values_.values[i] = static_cast<double>(typed);
      }
      std::fill_n(element(i), sizeof typed, untouched);
    }
  });
  EXPECT_EQ(std::ranges::count(bytes_, untouched), std::ssize(bytes_)) << "it wrote outside a view";
  bytes_ = seen;
  return values_;
}

}  // namespace qferry::test
