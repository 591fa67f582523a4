#include "core/selftest/checks.hpp"

#include <random>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace selftest {
namespace {

template <class T>
Numbers widened(const HostArray& host) {
  const std::span<const T> values = host.values<T>();
  return {values.begin(), values.end()};
}

}  // namespace

Table Table::random(Shape shape) {
  Table table{shape};
  std::mt19937_64 bits(table.values.size());
  for (double& value : table.values) value = std::uniform_real_distribution<float>{-1, 1}(bits);
  return table;
}

Array Table::to(const Stream& stream, DType dtype) const {
  if (dtype == DType::float64) return {stream, *this};
  const std::vector<float> narrow{values.begin(), values.end()};
  return {stream, host_view(narrow.data(), shape)};
}

Numbers numbers_in(const Array& array) {
  const HostArray host = array.to_host();
  switch (array.dtype()) {
    case DType::float32: return widened<float>(host);
    case DType::float64: return widened<double>(host);
    case DType::complex64: return widened<std::complex<float>>(host);
    default: return widened<std::complex<double>>(host);
  }
}

void require_close(const Array& actual, const Numbers& expected, std::string_view what) {
  const Numbers found = numbers_in(actual);
  double off = 0;
  double whole = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    off += std::norm(found.at(i) - expected[i]);
    whole += std::norm(expected[i]);
  }
  const bool is_single = actual.dtype() == DType::float32 || actual.dtype() == DType::complex64;
  const double error = std::sqrt(off / whole);
  if (error <= (is_single ? 1e-4 : 1e-11)) return;
  throw Error{
      detail::concat(what, ", in ", name_of(actual.dtype()), ": the relative error is ", error)};
}

}  // namespace selftest

std::vector<SelfCheck> self_checks(Device device) {
  using namespace selftest;
  Checks checks;
  for (const auto add : {add_runtime_checks, add_encode_checks, add_circuit_checks,
                         add_linalg_checks, add_grid_checks, add_shard_checks})
    add(checks, device);
  return checks;
}

}  // namespace qferry
