// What every BLAS has in common.
#pragma once

#include <array>

#include "core/hal/blas.hpp"

namespace qferry::hal {

/// One routine in each type, in the order of BLAS's letters S, D, C and Z.
template <class Function>
struct ByType {
  Function* operator[](DType dtype) const {
    return routines.at(static_cast<std::size_t>(dtype) - static_cast<std::size_t>(DType::float32));
  }
  std::array<Function*, 4> routines{};
};

/// A real number as a scalar of any of those types.
class BlasScalar {
 public:
  explicit BlasScalar(float value) : narrow_{value, 0}, wide_{value, 0} {}

  [[nodiscard]] const void* as(DType dtype) const {
    if (dtype == DType::float32 || dtype == DType::complex64) return narrow_.data();
    return wide_.data();
  }

 private:
  alignas(8) std::array<float, 2> narrow_;
  alignas(16) std::array<double, 2> wide_;
};

}  // namespace qferry::hal
