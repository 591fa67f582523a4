// What a kernel is told of an encoding. Kernels take these by value, so they are plain data.
// Here qubit k is always bit k of the index, and its value is in column k.
#pragma once

#include <cstdint>

namespace qferry::hal {

/// Far past any memory, and low enough that every basis index is exact in float64.
inline constexpr int max_qubits = 53;

using QubitMask = std::uint64_t;

/// Those after iqp_z need a whole ProductMap.
enum class ProductKind : std::uint8_t {
  angle,
  basis,
  phase,
  iqp_z,
  bit,
  rotation_x,
  rotation_y,
  rotation_z,
  phase_layers
};

struct ProductMap {
  ProductKind kind;
  /// The angle over the value.
  double scale = 1;
  int reps = 1;
};

/// A rotation about the Pauli word P is exp(i angle (1 - P) / 2), or if centred exp(-i angle P /
/// 2). The angle is scale x value on one qubit, and on more, scale x the product of (origin -
/// value).
struct Angles {
  double scale;
  double origin;
  bool is_centred;
};

/// Repeats of a Hadamard gate on every qubit, then rotations about Z and ZZ.
struct Layers {
  enum class Start : std::uint8_t { from_zero, from_states, from_states_at_rotations };

  Angles angles;
  int reps;
  Start start;
  /// Bit j of partners[k] is set for a rotation on qubits j and k, or on k alone if j is k.
  QubitMask partners[max_qubits];
};

}  // namespace qferry::hal
