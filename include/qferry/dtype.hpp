#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "qferry/api.hpp"

namespace qferry {

/// An element type, named as in NumPy. Later releases may append to the list.
enum class DType : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  complex64,
  complex128,
  boolean,
  // No C++ type stands for these: name them in a View.
  float16,
  bfloat16,
};

[[nodiscard]] QFERRY_API std::string_view name_of(DType dtype);
/// Throws InvalidArgument for a name that is no type's.
[[nodiscard]] QFERRY_API DType dtype_named(std::string_view name);
/// Bytes in one element.
[[nodiscard]] QFERRY_API std::size_t size_of(DType dtype);

namespace detail {

template <class T>
inline constexpr bool is_element =
    (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> ||
    std::is_same_v<T, double> || std::is_same_v<T, std::complex<float>> ||
    std::is_same_v<T, std::complex<double>>;

template <class T>
constexpr DType deduce_dtype() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::float64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::complex64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return DType::complex128;
  } else {
    static_assert(is_element<T>,
                  "qferry elements are integers, float, double or std::complex of those two");
    constexpr bool has_sign = std::is_signed_v<T>;
    switch (sizeof(T)) {
      case 1: return has_sign ? DType::int8 : DType::uint8;
      case 2: return has_sign ? DType::int16 : DType::uint16;
      case 4: return has_sign ? DType::int32 : DType::uint32;
      default: return has_sign ? DType::int64 : DType::uint64;
    }
  }
}

QFERRY_API void require_dtype(DType actual, DType requested);

}  // namespace detail

template <class T>
inline constexpr DType dtype_of = detail::deduce_dtype<std::remove_cv_t<T>>();

}  // namespace qferry
