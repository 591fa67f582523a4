#include "core/encode/screen.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "core/memory/dtype.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using backend::Fault;

template <class Scalar>
std::optional<Fault> fault_in(std::span<const Scalar> row, EncodingKind kind, int qubits) {
  const auto any = [&](auto test) { return std::any_of(row.begin(), row.end(), test); };
  if (any([](Scalar value) { return !std::isfinite(value); })) {
    return any([](Scalar value) { return std::isnan(value); }) ? Fault::nan : Fault::infinity;
  }
  if (kind == EncodingKind::amplitude && !any([](Scalar value) { return value != 0; }))
    return Fault::zero_norm;
  if (kind == EncodingKind::basis) {
    const auto index = static_cast<double>(row[0]);
    if (index != std::floor(index)) return Fault::fractional_index;
    if (index < 0 || index >= std::ldexp(1, qubits)) return Fault::index_out_of_range;
  }
  return std::nullopt;
}

template <class... Scalars>
void screen_as_one_of(const ViewState& samples, EncodingKind kind, int qubits) {
  const auto screen = [&]<class Scalar>(const Scalar* data) {
    const std::size_t length = samples.shape.cols * size_of(samples.dtype) / sizeof(Scalar);
    for (std::int64_t row = 0; row < samples.shape.rows; ++row) {
      if (const auto fault = fault_in(std::span{data + row * length, length}, kind, qubits)) {
        throw BadRow{row, describe(*fault, qubits)};
      }
    }
  };
  ((dtype_of<Scalars> == scalar_type(samples.dtype)
        ? screen(static_cast<const Scalars*>(samples.data))
        : void()),
   ...);
}

double value_of_float16(unsigned bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const unsigned fraction = bits & 1023;
  if (exponent == 31) return fraction == 0 ? INFINITY : NAN;
  const double size = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

void screen_float16(const ViewState& samples, EncodingKind kind, int qubits) {
  const auto* data = static_cast<const std::uint16_t*>(samples.data);
  std::vector<double> values(static_cast<std::size_t>(samples.shape.cols));
  for (std::int64_t row = 0; row < samples.shape.rows; ++row) {
    for (double& value : values) value = value_of_float16(*data++);
    if (const auto fault = fault_in<double>(values, kind, qubits)) {
      throw BadRow{row, describe(*fault, qubits)};
    }
  }
}

}  // namespace

void screen_rows(const ViewState& samples, const Encoding& encoding, int qubits) {
  if (samples.dtype == DType::float16) {
    return screen_float16(samples, Internals::state(encoding), qubits);
  }
  screen_as_one_of<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                   std::uint16_t, std::uint32_t, std::uint64_t, float, double>(
      samples, Internals::state(encoding), qubits);
}

}  // namespace qferry::detail
