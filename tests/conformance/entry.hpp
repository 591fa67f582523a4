// The conformance table. An operation joins it with one Entry in its subject's file, and then runs
// on every device, in every type, layout and kind of memory.
#pragma once

#include <functional>
#include <string>

#include "tests/support/support.hpp"

namespace qferry::test {

/// A matrix's values, which its type holds exactly if it is an input.
struct Values : Rows<Complex128> {
  DType dtype;

  [[nodiscard]] std::vector<double> real_row(std::int64_t index) const;
};

using Inputs = std::vector<Values>;
using Views = std::vector<ConstView>;

struct Entry {
  /// Letters, digits and '_'.
  std::string name;
  /// Good inputs for a batch of `count`, which may be 0. The first is of the given type.
  std::function<Inputs(std::mt19937_64&, std::int64_t count, DType)> inputs;
  /// The right result and its type, worked out with no code of the library's.
  std::function<Values(const Inputs&)> reference;
  /// The call into a new array, or into the caller's memory, or both.
  std::function<Array(const Stream&, const Views&)> run = nullptr;
  std::function<Completion(const Stream&, const Views&, const View&)> run_into = nullptr;
  /// Of the first input.
  std::vector<DType> types = {DType::float32, DType::float64};
  /// What wait() says of NaN in row 3 of the first input. Null if it lets that pass.
  const char* bad_row = "row 3";
  /// Whether run_into is promised to work in a graph. If not, it must refuse.
  bool can_be_captured = false;
  /// Times the usual bound for the result's precision.
  double tolerance = 1;
};

std::vector<Entry>& conformance_table();

/// A constant of this type adds to the table.
struct Entries {
  explicit Entries(std::vector<Entry> (*make)()) noexcept {
    for (Entry& entry : make()) conformance_table().push_back(std::move(entry));
  }
};

/// From 1 to 7 for integers, and else eighths from -2 to 2 without 0.
Values random_values(std::mt19937_64& random, Shape shape, DType dtype);
/// Sets each value to `value_at(row, col)`.
Values values_of(Shape shape, DType dtype,
                 const std::function<Complex128(std::int64_t, std::int64_t)>& value_at);

inline bool is_double(DType dtype) { return dtype == DType::float64 || dtype == DType::complex128; }
inline DType real_like(DType dtype) { return is_double(dtype) ? DType::float64 : DType::float32; }
inline DType complex_like(DType dtype) {
  return is_double(dtype) ? DType::complex128 : DType::complex64;
}

}  // namespace qferry::test
