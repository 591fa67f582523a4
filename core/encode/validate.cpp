#include "core/encode/validate.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "core/base/dtype.hpp"
#include "core/encode/recipe.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using hal::Fault;

std::optional<Fault> fault_in(std::span<const double> row, const Recipe& recipe, bool is_padded,
                              int qubits) {
  const auto any = [&](auto test) { return std::any_of(row.begin(), row.end(), test); };
  if (any([](double value) { return !std::isfinite(value); })) {
    return any([](double value) { return std::isnan(value); }) ? Fault::nan : Fault::infinity;
  }
  if (recipe.as<Amplitude>() != nullptr && !is_padded &&
      !any([](double value) { return value != 0; }))
    return Fault::zero_norm;
  if (recipe.is_product_of(hal::ProductKind::bit) &&
      any([](double value) { return value != 0 && value != 1; })) {
    return Fault::not_a_bit;
  }
  if (recipe.takes_index()) {
    if (row[0] != std::floor(row[0])) return Fault::fractional_index;
    if (row[0] < 0 || row[0] >= std::ldexp(1, qubits)) return Fault::index_out_of_range;
  }
  return std::nullopt;
}

}  // namespace

void validate_rows(const ViewState& samples, const Encoding& encoding, int qubits) {
  const Recipe& recipe = recipe_of(encoding);
  const auto* amplitude = recipe.as<Amplitude>();
  const bool is_padded = amplitude != nullptr && amplitude->pad_with != 0.0 &&
                         samples.shape.cols < std::int64_t{1} << qubits;
  const DType scalar = scalar_type(samples.dtype);
  const std::int64_t length = samples.shape.cols * (is_complex(samples.dtype) ? 2 : 1);
  std::vector<double> values(static_cast<std::size_t>(length));
  const hal::Region wide = region_of(row_major_view(values.data(), DType::float64, {1, length}));
  hal::Region stored = region_of(row_major_view(samples.data, scalar, {1, length}));
  for (std::int64_t row = 0; row < samples.shape.rows; ++row, stored.data += stored.bytes()) {
    convert(wide, DType::float64, stored, scalar);
    if (const auto fault = fault_in(values, recipe, is_padded, qubits)) {
      throw BadRow{row, describe(*fault, qubits)};
    }
  }
}

}  // namespace qferry::detail
