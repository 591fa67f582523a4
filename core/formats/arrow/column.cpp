#include "core/formats/arrow/column.hpp"

#include <cmath>
#include <cstring>

#include "core/runtime/layout.hpp"

namespace qferry::detail {
namespace {

using Kind = ArrowType::Kind;

/// Arrow does not promise alignment.
template <class T>
T element_at(const void* buffer, std::int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(buffer) + index * sizeof(T), sizeof value);
  return value;
}

bool bit_at(const void* buffer, std::int64_t index) {
  return (element_at<std::uint8_t>(buffer, index / 8) >> index % 8 & 1) != 0;
}

/// Where item `index` of a list or text column starts.
std::int64_t start_of(const ArrowType& type, const ArrowArray& values, std::int64_t index) {
  index += values.offset;
  if (type.kind == Kind::fixed_list) return index * type.size;
  return type.size == 4 ? element_at<std::int32_t>(values.buffers[1], index)
                        : element_at<std::int64_t>(values.buffers[1], index);
}

/// Never negative, so its low bytes are all of it.
std::int64_t count_at(DType dtype, const ArrowArray& values, std::int64_t index) {
  std::int64_t found = 0;
  const std::size_t size = size_of(dtype);
  std::memcpy(&found,
              static_cast<const std::byte*>(values.buffers[1]) + (values.offset + index) * size,
              size);
  return found;
}

/// Dictionaries and runs keep their values in another array.
bool is_indirect(const ArrowType& type) {
  return type.kind == Kind::dictionary || type.kind == Kind::runs;
}

const ArrowArray& inner_values(const ArrowType& type, const ArrowArray& values) {
  return type.kind == Kind::runs ? *values.children[1] : *values.dictionary;
}

std::int64_t inner_index(const ArrowType& type, const ArrowArray& values, std::int64_t index) {
  if (type.kind == Kind::dictionary) return count_at(type.dtype, values, index);
  const ArrowArray& ends = *values.children[0];
  std::int64_t first = 0;
  for (std::int64_t last = ends.length - 1; first < last;) {
    const std::int64_t middle = (first + last) / 2;
    count_at(type.dtype, ends, middle) <= values.offset + index ? first = middle + 1
                                                                : last = middle;
  }
  return first;
}

/// Runs have no buffers of their own.
bool has_validity(const ArrowType& type, const ArrowArray& values) {
  return type.kind != Kind::runs && values.buffers[0] != nullptr;
}

bool may_lack(const ArrowType& type, const ArrowArray& values) {
  if (type.kind == Kind::nothing) return true;
  return (values.null_count != 0 && has_validity(type, values)) ||
         (is_indirect(type) && may_lack(type.inner[0], inner_values(type, values)));
}

bool is_null(const ArrowType& type, const ArrowArray& values, std::int64_t index) {
  if (type.kind == Kind::nothing) return true;
  if (has_validity(type, values) && !bit_at(values.buffers[0], values.offset + index)) return true;
  return is_indirect(type) &&
         is_null(type.inner[0], inner_values(type, values), inner_index(type, values, index));
}

/// Where value `index` of some tensors is stored.
std::int64_t stored_index(std::span<const TensorAxis> axes, std::int64_t index) {
  std::int64_t within = 0;
  std::int64_t size = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    within += index % axis->length * axis->step;
    index /= axis->length;
    size *= axis->length;
  }
  return index * size + within;
}

bool has_null(const ArrowType& type, const ArrowArray& values, std::int64_t first,
              std::int64_t count) {
  if (!may_lack(type, values)) return false;
  for (std::int64_t i = 0; i < count; ++i) {
    if (is_null(type, values, first + i)) return true;
  }
  return false;
}

double decimal_at(const ArrowType& type, const ArrowArray& values, std::int64_t index) {
  const std::int64_t words = type.size / 4;
  const std::int64_t first = (values.offset + index) * words;
  long double whole = element_at<std::int32_t>(values.buffers[1], first + words - 1);
  for (std::int64_t word = words - 2; word >= 0; --word) {
    whole = whole * 0x1p32L + element_at<std::uint32_t>(values.buffers[1], first + word);
  }
  return static_cast<double>(whole / std::pow(10.0L, type.scale));
}

void copy_number(const ArrowType& type, const ArrowArray& values, std::int64_t index,
                 std::byte* target) {
  if (is_indirect(type)) {
    copy_number(type.inner[0], inner_values(type, values), inner_index(type, values, index),
                target);
  } else if (type.kind == Kind::bit) {
    *target = static_cast<std::byte>(bit_at(values.buffers[1], values.offset + index));
  } else if (type.kind == Kind::decimal) {
    const double value = decimal_at(type, values, index);
    std::memcpy(target, &value, sizeof value);
  } else {
    const std::size_t size = size_of(type.dtype);
    std::memcpy(target,
                static_cast<const std::byte*>(values.buffers[1]) + (values.offset + index) * size,
                size);
  }
}

std::string_view text_at(const ArrowType& type, const ArrowArray& values, std::int64_t index) {
  if (is_indirect(type)) {
    return text_at(type.inner[0], inner_values(type, values), inner_index(type, values, index));
  }
  if (type.kind == Kind::text) {
    const auto* letters = static_cast<const char*>(values.buffers[2]);
    return {letters + start_of(type, values, index), letters + start_of(type, values, index + 1)};
  }
  // A view is a length, and then up to 12 bytes, or else a prefix, a buffer and an offset.
  const char* view = static_cast<const char*>(values.buffers[1]) + (values.offset + index) * 16;
  const auto length = static_cast<std::size_t>(element_at<std::int32_t>(view, 0));
  if (length <= 12) return {view + 4, length};
  const auto* letters =
      static_cast<const char*>(values.buffers[2 + element_at<std::int32_t>(view, 2)]);
  return {letters + element_at<std::int32_t>(view, 3), length};
}

}  // namespace

bool has_null_row(const ArrowArray& batch) {
  if (batch.null_count == 0 || batch.buffers[0] == nullptr) return false;
  for (std::int64_t row = 0; row < batch.length; ++row) {
    if (!bit_at(batch.buffers[0], batch.offset + row)) return true;
  }
  return false;
}

ArrowColumn::Span ArrowColumn::span(std::int64_t first_row, std::int64_t rows) const {
  Span span{offset_ + first_row, rows};
  const ArrowType* type = &type_;
  const ArrowArray* values = &values_;
  for (; type->is_list() && span.count > 0;
       type = type->inner.data(), values = values->children[0]) {
    span.lacks_list |= has_null(*type, *values, span.first, span.count);
    const std::int64_t end = start_of(*type, *values, span.first + span.count);
    span.first = start_of(*type, *values, span.first);
    span.count = end - span.first;
  }
  span.lacks_value =
      span.lacks_list || (span.count > 0 && has_null(*type, *values, span.first, span.count));
  return span;
}

bool ArrowColumn::is_even(std::int64_t first_row, std::int64_t rows, std::int64_t width) const {
  const Span all = span(first_row, rows);
  if (all.lacks_value || all.count != rows * width) return false;
  for (std::int64_t row = 0; type_.is_list() && row < rows; ++row) {
    if (span(first_row + row, 1).count != width) return false;
  }
  return true;
}

ViewState ArrowColumn::numbers(Span span, Shape shape, std::vector<std::byte>& scratch) const {
  const ArrowType* type = &type_;
  const ArrowArray* values = &values_;
  std::span<const TensorAxis> axes;
  for (; type->is_list(); type = type->inner.data()) {
    values = values->children[0];
    axes = type->axes;
  }
  const DType dtype = type->number_type().value();
  const std::size_t size = size_of(dtype);
  if (type->kind == Kind::plain && !span.lacks_value && axes.empty()) {
    auto* start = static_cast<std::byte*>(const_cast<void*>(values->buffers[1]));
    return row_major_view(start + (values->offset + span.first) * size, dtype, shape);
  }
  scratch.assign(dense_bytes(shape, dtype), std::byte{0});
  for (std::int64_t i = 0; !span.lacks_list && i < span.count; ++i) {
    const std::int64_t at = span.first + stored_index(axes, i);
    if (!is_null(*type, *values, at)) copy_number(*type, *values, at, &scratch[i * size]);
  }
  return row_major_view(scratch.data(), dtype, shape);
}

std::string_view ArrowColumn::text(std::int64_t row) const {
  return text_at(type_, values_, offset_ + row);
}

}  // namespace qferry::detail
