#include "core/runtime/convert.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/base/dtype.hpp"
#include "core/runtime/layout.hpp"

namespace qferry::detail {
namespace {

using hal::Region;

float value_of_float16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  if (exponent == 31) return fraction == 0 ? INFINITY : NAN;
  const float size = std::ldexp(static_cast<float>(fraction + (exponent > 0 ? 1024 : 0)),
                                std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

float value_of_bfloat16(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

/// In bands of columns, so that a column-major source is read from the cache.
template <class To, class From, class Change>
void map_elements(const Region& target, const Region& source, Change change) {
  constexpr std::int64_t band = 64;
  const std::int64_t to_step = target.col_step;
  const std::int64_t from_step = source.col_step;
  for (std::int64_t first = 0; first < source.cols; first += band) {
    const std::int64_t count = std::min(band, source.cols - first);
    for (std::int64_t row = 0; row < source.rows; ++row) {
      std::byte* to = target.at(row, first);
      const std::byte* from = source.at(row, first);
      for (std::int64_t i = 0; i < count; ++i) {
        From value;
        std::memcpy(&value, from + i * from_step, sizeof value);
        const To changed = change(value);
        std::memcpy(to + i * to_step, &changed, sizeof changed);
      }
    }
  }
}

template <std::size_t Size>
void copy_as(const Region& target, const Region& source) {
  using Element = std::array<std::byte, Size>;
  map_elements<Element, Element>(target, source, [](const Element& same) { return same; });
}

void copy(const Region& target, const Region& source) {
  const std::int64_t size = source.element_bytes;
  if (target.is_row_major() && source.is_row_major()) {
    std::memcpy(target.data, source.data, source.bytes());
  } else if (target.col_step == size && source.col_step == size && source.cols >= 8) {
    for (std::int64_t row = 0; row < source.rows; ++row) {
      std::memcpy(target.at(row, 0), source.at(row, 0),
                  static_cast<std::size_t>(source.cols * size));
    }
  } else {
    const auto copier = size == 1   ? copy_as<1>
                        : size == 2 ? copy_as<2>
                        : size == 4 ? copy_as<4>
                        : size == 8 ? copy_as<8>
                                    : copy_as<16>;
    copier(target, source);
  }
}

template <class To, class... Froms>
void cast_from_one_of(const Region& target, const Region& source, DType from) {
  const auto cast = [](auto value) { return static_cast<To>(value); };
  ((dtype_of<Froms> == from ? map_elements<To, Froms>(target, source, cast) : void()), ...);
}

template <class To>
void cast_to(const Region& target, const Region& source, DType from) {
  if constexpr (std::is_floating_point_v<To>) {
    if (from == DType::float16) map_elements<To, std::uint16_t>(target, source, value_of_float16);
    if (from == DType::bfloat16) map_elements<To, std::uint16_t>(target, source, value_of_bfloat16);
    cast_from_one_of<To, float, double>(target, source, from);
  }
  cast_from_one_of<To, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                   std::uint16_t, std::uint32_t, std::uint64_t>(
      target, source, from == DType::boolean ? DType::uint8 : from);
}

}  // namespace

void convert(const Region& target, DType to, const Region& source, DType from) {
  if (source.bytes() == 0) return;
  if (to == from) return copy(target, source);
  if (to == DType::int64) return cast_to<std::int64_t>(target, source, from);
  if (to == DType::float32) return cast_to<float>(target, source, from);
  cast_to<double>(target, source, from);
}

void convert(const ViewState& target, const ViewState& source) {
  convert(region_of(target), target.dtype, region_of(source), source.dtype);
}

std::optional<DType> common_type(DType first, DType second) {
  if (first == second) return first;
  if (is_complex(first) || is_complex(second)) return std::nullopt;
  const auto both = [&](auto test) { return test(first) && test(second); };
  if (both([](DType type) { return type == DType::boolean || type < DType::uint64; })) {
    return DType::int64;
  }
  const auto fits_float = [](DType type) { return type == DType::float32 || size_of(type) <= 2; };
  return both(fits_float) ? DType::float32 : DType::float64;
}

}  // namespace qferry::detail
