#pragma once

#include "qferry/dtype.hpp"

namespace qferry::detail {

inline constexpr std::size_t dtype_count = static_cast<std::size_t>(DType::bfloat16) + 1;

[[nodiscard]] constexpr bool is_complex(DType dtype) {
  return dtype == DType::complex64 || dtype == DType::complex128;
}

[[nodiscard]] constexpr bool is_integer(DType dtype) { return dtype <= DType::uint64; }

/// The type of one real number: all of an element, or half of a complex one.
[[nodiscard]] constexpr DType scalar_type(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

[[nodiscard]] inline std::size_t scalar_size(DType dtype) { return size_of(scalar_type(dtype)); }

}  // namespace qferry::detail
