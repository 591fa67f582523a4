#pragma once

#include "core/circuit/light_cone.hpp"

namespace qferry::detail {

using Mask = std::uint64_t;

/// A run of primitives on the same qubits, which the kernels apply as one.
struct Fused {
  /// As those of Primitive. A sign is a phase of -1.
  enum class Kind : std::uint8_t { gate, flip, parity, phase, sign };

  Kind kind;
  /// The qubits whose value it depends on but keeps, and the one that it changes, if any.
  Mask reads;
  Mask target;
  std::vector<hal::Factor> factors = {};

  /// How many sums the backward pass takes of it.
  [[nodiscard]] int sums() const;
};

/// On the cone's own numbers for its qubits.
[[nodiscard]] std::vector<Fused> fuse(const Lowered& circuit, const Cone& cone);

}  // namespace qferry::detail
