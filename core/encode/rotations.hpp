#pragma once

#include <vector>

#include "core/encode/recipe.hpp"
#include "core/hal/families.hpp"

namespace qferry::detail {

/// A rotation about a Pauli word. A qubit with a Y is among both the flips and the signs.
struct PauliRotation {
  hal::QubitMask sources = 0;
  hal::QubitMask flips = 0;
  hal::QubitMask signs = 0;
};

/// Throws InvalidArgument if the tuples name a qubit that is not there.
void check_tuples_fit(const PauliLayers& layers, int qubits);

/// One repeat's rotations in order, on the bits of the index.
/// Throws InvalidArgument if they are too many to list.
[[nodiscard]] std::vector<PauliRotation> rotations_of(const PauliLayers& layers, BitOrder order,
                                                      int qubits, int rep = 0);

}  // namespace qferry::detail
