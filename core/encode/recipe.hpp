// What lies behind an Encoding: all that the rest of core knows of it.
#pragma once

#include "core/circuit/state.hpp"
#include "core/hal/families.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/encoding.hpp"

namespace qferry::detail {

/// How many values a row has, on n qubits.
enum class Width : std::uint8_t {
  /// Up to 2^n.
  amplitudes,
  one_index,
  one_per_qubit,
  /// The missing ones count as zeros.
  up_to_one_per_qubit,
  one_per_qubit_and_pair,
};

using Entangling = std::variant<Entanglement, QubitTuples>;

/// Repeats of a Hadamard gate on every qubit, then rotations about each word on each of its tuples.
struct PauliLayers {
  /// In capitals.
  std::vector<std::string> words;
  Entangling entanglement;
  int reps;
  hal::Angles angles;
  /// The option that gave the tuples, for messages.
  std::string_view tuples_option = "entanglement";
};

struct BoundCircuit {
  std::shared_ptr<const CircuitState> state;
  /// One row, or one for each sample. Unset if it has none.
  std::optional<ConstView> weights = std::nullopt;
};

struct Recipe {
  /// Which kernels make the states, and what those are told. None for a circuit without a start.
  std::variant<std::monostate, Amplitude, hal::ProductMap, Iqp, PauliLayers> family;
  Width width = Width::one_per_qubit;
  /// Whether the first qubit is the lowest bit of an amplitude's index, or the top one.
  BitOrder order = BitOrder::little;
  /// Set from the table.
  std::string_view name = {};
  /// The gates that follow.
  std::optional<BoundCircuit> circuit = std::nullopt;

  template <class Family>
  [[nodiscard]] const Family* as() const {
    return std::get_if<Family>(&family);
  }
  [[nodiscard]] bool is_product_of(hal::ProductKind kind) const {
    return as<hal::ProductMap>() != nullptr && as<hal::ProductMap>()->kind == kind;
  }
  [[nodiscard]] bool takes_index() const { return width == Width::one_index; }
};

inline const Recipe& recipe_of(const Encoding& encoding) { return *Internals::state(encoding); }

/// Throws InvalidArgument if it has none in its samples.
void require_gradient(const Encoding& encoding);

[[nodiscard]] Encoding with_circuit(Recipe start, BoundCircuit circuit);

/// For work that cuts up the rows. Throws InvalidArgument, about `user`.
void require_shared_weights(const Encoding& encoding, std::string_view user);

/// A column of `count` weights is one row of them.
template <class Void>
[[nodiscard]] BasicView<Void> as_rows_of_weights(const BasicView<Void>& view, int count) {
  if (view.shape() != Shape{count, 1}) return view;
  return Internals::make<BasicView<Void>>(transposed(Internals::state(view)));
}

}  // namespace qferry::detail
