// What lies behind an Encoding: all that the rest of core knows of it.
#pragma once

#include "core/hal/families.hpp"
#include "core/runtime/internals.hpp"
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

struct Recipe {
  /// Which kernels make the states, and what those are told.
  std::variant<Amplitude, hal::ProductMap, Iqp, PauliLayers> family;
  Width width = Width::one_per_qubit;
  /// Whether the first qubit is the lowest bit of an amplitude's index, or the top one.
  BitOrder order = BitOrder::little;
  /// Set from the table.
  std::string_view name = {};

  template <class Family>
  [[nodiscard]] const Family* as() const {
    return std::get_if<Family>(&family);
  }
  [[nodiscard]] bool is_product_of(hal::ProductKind kind) const {
    return as<hal::ProductMap>() != nullptr && as<hal::ProductMap>()->kind == kind;
  }
  [[nodiscard]] bool takes_index() const { return width == Width::one_index; }
  [[nodiscard]] bool has_gradient() const {
    return !takes_index() && !is_product_of(hal::ProductKind::bit);
  }
};

inline const Recipe& recipe_of(const Encoding& encoding) { return *Internals::state(encoding); }

}  // namespace qferry::detail
