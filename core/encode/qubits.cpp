#include "core/encode/qubits.hpp"

#include <algorithm>
#include <bit>

#include "core/memory/dtype.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

// Far past any memory, and low enough that every basis index is exact in float64.
constexpr int most_qubits = 53;

std::int64_t iqp_width(std::int64_t qubits) { return qubits * (qubits + 1) / 2; }

/// Stops just past most_qubits, for a width that no state could hold.
int fewest_qubits(EncodingKind kind, std::int64_t width) {
  if (kind == EncodingKind::amplitude) {
    return std::max(1, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(width - 1))));
  }
  int qubits = 1;
  while (qubits <= most_qubits &&
         (kind == EncodingKind::iqp ? iqp_width(qubits) : qubits) < width) {
    ++qubits;
  }
  return qubits;
}

/// What the encoding takes, if that is not `width` values.
std::optional<std::string> width_complaint(EncodingKind kind, int qubits, std::int64_t width) {
  const auto unless = [](bool fits, auto&& wanted) {
    return fits ? std::nullopt : std::optional<std::string>{wanted()};
  };
  const std::int64_t amplitudes = std::int64_t{1} << qubits;
  switch (kind) {
    case EncodingKind::amplitude:
      return unless(width <= amplitudes, [&] { return concat("at most ", amplitudes, " values"); });
    case EncodingKind::basis: return unless(width == 1, [] { return "one index"; });
    case EncodingKind::iqp:
      return unless(width == iqp_width(qubits), [&] {
        return concat(counted(iqp_width(qubits), "value"), " (one a qubit, then one a pair)");
      });
    default: return unless(width == qubits, [&] { return counted(qubits, "value"); });
  }
}

}  // namespace

int resolve_qubits(const Encoding& encoding, const ConstView& samples,
                   std::optional<int> requested) {
  const EncodingKind kind = Internals::state(encoding);
  const std::int64_t width = samples.shape().cols;
  if (is_complex(samples.dtype()) && kind != EncodingKind::amplitude) {
    throw InvalidArgument{concat(encoding.name(), " takes real samples, not ",
                                 name_of(samples.dtype()), "; only amplitude takes complex ones")};
  }
  if (width < 1) throw InvalidArgument{concat("a row needs at least one value, not ", width)};
  if (requested && *requested < 1) {
    throw InvalidArgument{concat("a state needs at least 1 qubit, not ", *requested)};
  }
  if (!requested && kind == EncodingKind::basis) {
    throw InvalidArgument{"basis needs the number of qubits, which an index does not tell"};
  }

  const int qubits = requested ? *requested : fewest_qubits(kind, width);
  if (qubits > most_qubits) {
    throw InvalidArgument{
        concat(requested ? counted(qubits, "qubit")
                         : concat(encoding.name(), " of rows with ", width, " values"),
               " is too large: a state's size overflows past ", most_qubits, " qubits")};
  }
  if (const auto wanted = width_complaint(kind, qubits, width)) {
    throw InvalidArgument{
        concat("wrong width: ", encoding.name(), " on ", counted(qubits, "qubit"), " takes ",
               *wanted, " a row, but row 0 has ", width,
               kind == EncodingKind::basis ? "; give a list of indices as a column" : "")};
  }
  return qubits;
}

DType resolve_dtype(DType samples, std::optional<DType> requested) {
  const bool is_double = scalar_type(samples) == DType::float64;
  const DType dtype = requested.value_or(is_double ? DType::complex128 : DType::complex64);
  if (!is_complex(dtype)) {
    throw InvalidArgument{concat("states are complex64 or complex128, not ", name_of(dtype))};
  }
  return dtype;
}

}  // namespace qferry::detail
