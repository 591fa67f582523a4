#include "core/encode/qubits.hpp"

#include <algorithm>
#include <bit>

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/encode/rotations.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

std::int64_t iqp_width(std::int64_t qubits) { return qubits * (qubits + 1) / 2; }

/// Stops just past `most`, for a width that no state could hold.
int fewest_qubits(Width rule, std::int64_t width, int most) {
  if (rule == Width::amplitudes) {
    return std::max(1, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(width - 1))));
  }
  int qubits = 1;
  while (qubits <= most &&
         (rule == Width::one_per_qubit_and_pair ? iqp_width(qubits) : qubits) < width) {
    ++qubits;
  }
  return qubits;
}

/// What the encoding takes, if that is not `width` values.
std::optional<std::string> width_complaint(Width rule, int qubits, std::int64_t width) {
  const auto unless = [](bool fits, auto&& wanted) {
    return fits ? std::nullopt : std::optional<std::string>{wanted()};
  };
  switch (rule) {
    case Width::one_index: return unless(width == 1, [] { return "one index"; });
    case Width::amplitudes:
      return unless(width <= std::int64_t{1} << qubits,
                    [&] { return concat("at most ", std::int64_t{1} << qubits, " values"); });
    case Width::one_per_qubit_and_pair:
      return unless(width == iqp_width(qubits), [&] {
        return concat(counted(iqp_width(qubits), "value"), " (one a qubit, then one a pair)");
      });
    case Width::up_to_one_per_qubit:
      return unless(width <= qubits, [&] { return "at most " + counted(qubits, "value"); });
    default: return unless(width == qubits, [&] { return counted(qubits, "value"); });
  }
}

int qubits_of_circuit(const Recipe& recipe, const ConstView& samples, std::optional<int> requested,
                      int most) {
  const CircuitState& circuit = *recipe.circuit->state;
  if (requested.value_or(circuit.qubits) != circuit.qubits) {
    throw InvalidArgument{
        concat("the circuit has ", counted(circuit.qubits, "qubit"), ", not ", *requested)};
  }
  if (circuit.qubits > most) {
    throw InvalidArgument{concat("the state of ", circuit.qubits,
                                 " qubits is too large; so wide a "
                                 "circuit gives only expectations and probabilities")};
  }
  const std::int64_t width = samples.shape().cols;
  const bool has_start = recipe.as<std::monostate>() == nullptr;
  if (has_start ? width < circuit.features : width != circuit.features) {
    throw InvalidArgument{concat("wrong width: the circuit has ",
                                 counted(circuit.features, "feature"), ", but row 0 has ",
                                 counted(width, "value"))};
  }
  if (circuit.features > 0 && is_complex(samples.dtype()))
    throw InvalidArgument{concat("features are real, not ", name_of(samples.dtype()))};
  return circuit.qubits;
}

}  // namespace

int resolve_qubits(const Encoding& encoding, const ConstView& samples, std::optional<int> requested,
                   int most) {
  const Recipe& recipe = recipe_of(encoding);
  const std::int64_t width = samples.shape().cols;
  if (is_complex(samples.dtype()) && recipe.as<Amplitude>() == nullptr) {
    throw InvalidArgument{concat(encoding.name(), " takes real samples, not ",
                                 name_of(samples.dtype()), "; only amplitude takes complex ones")};
  }
  if (recipe.circuit) {
    requested = qubits_of_circuit(recipe, samples, requested, most);
    if (recipe.as<std::monostate>() != nullptr) return *requested;
  }
  if (width < 1) throw InvalidArgument{concat("a row needs at least one value, not ", width)};
  if (requested && *requested < 1) {
    throw InvalidArgument{concat("a state needs at least 1 qubit, not ", *requested)};
  }
  if (!requested && recipe.takes_index()) {
    throw InvalidArgument{
        "basis needs the number of qubits, which an index does not tell; rows of bits need the "
        "option bit_order"};
  }

  const int qubits = requested ? *requested : fewest_qubits(recipe.width, width, most);
  if (qubits > most) {
    throw InvalidArgument{concat(requested
                                     ? counted(qubits, "qubit")
                                     : concat(encoding.name(), " of rows with ", width, " values"),
                                 " is too large: a state's size overflows past ", most, " qubits")};
  }
  if (const auto wanted = width_complaint(recipe.width, qubits, width)) {
    throw InvalidArgument{
        concat("wrong width: ", encoding.name(), " on ", counted(qubits, "qubit"), " takes ",
               *wanted, " a row, but row 0 has ", width,
               recipe.takes_index()
                   ? "; give a list of indices as a column, or set bit_order for rows of bits"
                   : "")};
  }
  if (const auto* layers = recipe.as<PauliLayers>()) check_tuples_fit(*layers, qubits);
  return qubits;
}

int max_fidelity_qubits(const Encoding& encoding) {
  const Recipe& recipe = recipe_of(encoding);
  const bool is_product = recipe.as<hal::ProductMap>() != nullptr && !recipe.circuit;
  return is_product && !recipe.takes_index() ? 1 << 24 : hal::max_qubits;
}

int max_measured_qubits(const Encoding& encoding) {
  return recipe_of(encoding).as<std::monostate>() != nullptr ? Circuit::max_qubits
                                                             : hal::max_qubits;
}

DType resolve_dtype(const Encoding& encoding, DType samples, std::optional<DType> requested) {
  const auto& circuit = recipe_of(encoding).circuit;
  const bool is_double =
      scalar_type(samples) == DType::float64 ||
      (circuit && circuit->weights && circuit->weights->dtype() == DType::float64);
  const DType dtype = requested.value_or(is_double ? DType::complex128 : DType::complex64);
  if (!is_complex(dtype)) {
    throw InvalidArgument{concat("states are complex64 or complex128, not ", name_of(dtype))};
  }
  return dtype;
}

int qubits_of_states(const ViewState& states, const ViewState& samples, std::string_view role) {
  if (!is_complex(states.dtype)) {
    throw InvalidArgument{
        concat(role, " are complex64 or complex128, not ", name_of(states.dtype))};
  }
  const auto width = static_cast<std::uint64_t>(states.shape.cols);
  if (states.shape.cols < 2 || !std::has_single_bit(width)) {
    throw InvalidArgument{
        concat("wrong width: a state has 2, 4, 8, ... amplitudes, not ", states.shape.cols)};
  }
  if (states.shape.rows != samples.shape.rows) {
    throw InvalidArgument{concat("the samples have ", counted(samples.shape.rows, "row"),
                                 " but the ", role, " have ", states.shape.rows)};
  }
  return std::countr_zero(width);
}

}  // namespace qferry::detail
