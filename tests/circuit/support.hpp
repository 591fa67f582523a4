#pragma once

#include "qferry/text.hpp"
#include "tests/circuit/oracle.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {

/// From -2 to 2.
inline Rows<double> random_numbers(std::mt19937_64& random, std::int64_t rows, std::int64_t cols) {
  Rows<double> numbers{{rows, cols}};
  for (double& value : numbers.values) value = std::uniform_real_distribution<>{-2, 2}(random);
  return numbers;
}

inline View writable(Rows<double>& rows) { return host_view(rows.values.data(), rows.shape); }

/// The length of the difference.
inline double distance_between(std::span<const Complex128> a, std::span<const Complex128> b) {
  double squares = a.size() == b.size() ? 0 : NAN;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) squares += std::norm(a[i] - b[i]);
  return std::sqrt(squares);
}

/// The manual's bound on that, for a state.
inline double circuit_bound(DType dtype, std::size_t gates) {
  const bool is_double = dtype == DType::complex128 || dtype == DType::float64;
  return (is_double ? 1e-15 : 1e-7) * (static_cast<double>(gates) + 5);
}

}  // namespace qferry::test
