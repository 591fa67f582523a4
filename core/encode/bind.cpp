// Circuits as encodings.
#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/encode/recipe.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {

Encoding with_circuit(Recipe start, BoundCircuit circuit) {
  // Short rows would have to be padded for the start, and not for the features.
  if (start.width == Width::up_to_one_per_qubit) start.width = Width::one_per_qubit;
  start.circuit = std::move(circuit);
  return Internals::make<Encoding>(std::make_shared<const Recipe>(std::move(start)));
}

void require_shared_weights(const Encoding& encoding, std::string_view user) {
  const auto& circuit = recipe_of(encoding).circuit;
  if (!circuit || !circuit->weights || circuit->weights->shape().rows == 1) return;
  throw InvalidArgument{concat(user, " takes one row of weights for all samples, not ",
                               circuit->weights->shape().rows)};
}

namespace {

Encoding encoding_of(const Circuit& circuit, const std::optional<ConstView>& weights) {
  const auto& state = Internals::state(circuit);
  const std::int64_t given = weights ? weights->shape().cols : 0;
  if (given != state->weights) {
    throw InvalidArgument{
        concat("the circuit has ", counted(state->weights, "weight"), ", but ",
               weights ? concat(given, given == 1 ? " was" : " were") : "none were", " given")};
  }
  if (weights && is_complex(weights->dtype()))
    throw InvalidArgument{concat("weights are real, not ", name_of(weights->dtype()))};
  Recipe start = state->start ? recipe_of(*state->start) : Recipe{};
  start.name = "circuit";
  return with_circuit(std::move(start), {state, given > 0 ? weights : std::nullopt});
}

}  // namespace
}  // namespace detail

Encoding::Encoding(const Circuit& circuit) : Encoding{detail::encoding_of(circuit, std::nullopt)} {}

Encoding Circuit::bind(const ConstView& weights) const {
  return detail::encoding_of(*this, detail::as_rows_of_weights(weights, state_->weights));
}

}  // namespace qferry
