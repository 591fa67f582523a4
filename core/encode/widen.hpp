#pragma once

#include "core/encode/recipe.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// Whether rows have fewer values than the kernels read: PennyLane leaves the last wires unturned.
[[nodiscard]] inline bool lacks_angles(const Encoding& encoding, Shape samples, int qubits) {
  return recipe_of(encoding).kind == EncodingKind::pennylane_angle && samples.cols < qubits;
}

/// A copy on `stream`'s device, with zeros after each row's values.
[[nodiscard]] ViewState widened(const Stream& stream, const ViewState& samples, std::int64_t cols);

}  // namespace qferry::detail
