// The self-test's checks, by subject, and what they share.
#pragma once

#include <complex>
#include <string_view>
#include <vector>

#include "qferry/array.hpp"
#include "qferry/encoding.hpp"
#include "qferry/selftest.hpp"

namespace qferry::selftest {

using Checks = std::vector<SelfCheck>;
void add_runtime_checks(Checks& checks, Device device);
void add_encode_checks(Checks& checks, Device device);
void add_circuit_checks(Checks& checks, Device device);
void add_linalg_checks(Checks& checks, Device device);
void add_grid_checks(Checks& checks, Device device);
void add_shard_checks(Checks& checks, Device device);

/// A row-major matrix on the host.
struct Table {
  explicit Table(Shape size) : shape{size}, values(size.rows * size.cols) {}
  /// From -1 to 1, in values that float32 holds exactly. The same for the same shape.
  [[nodiscard]] static Table random(Shape shape);

  [[nodiscard]] double& at(std::int64_t row, std::int64_t col) {
    return values[row * shape.cols + col];
  }
  /// As float32 or float64.
  [[nodiscard]] Array to(const Stream& stream, DType dtype) const;
  operator ConstView() const { return host_view(values.data(), shape); }

  Shape shape;
  std::vector<double> values;
};

using Numbers = std::vector<std::complex<double>>;
[[nodiscard]] Numbers numbers_in(const Array& array);

/// Throws Error, naming `what`, unless they agree as closely as the array's precision allows.
void require_close(const Array& actual, const Numbers& expected, std::string_view what);
inline void require_close(const Array& actual, const Table& expected, std::string_view what) {
  require_close(actual, {expected.values.begin(), expected.values.end()}, what);
}

/// On the CPU, double precision is the reference itself.
[[nodiscard]] inline std::vector<DType> precisions_on(Device device) {
  if (device.is_cpu()) return {DType::float32};
  return {DType::float32, DType::float64};
}

/// Of a full row. Not for an index.
[[nodiscard]] inline std::int64_t width_of(const Encoding& encoding, int qubits) {
  if (encoding.name() == "amplitude") return std::int64_t{1} << qubits;
  return encoding.name() == "iqp" ? qubits * (qubits + 1) / 2 : qubits;
}

}  // namespace qferry::selftest
