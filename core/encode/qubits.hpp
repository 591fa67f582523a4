#pragma once

#include <optional>

#include "core/hal/families.hpp"
#include "qferry/encoding.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// The qubits that rows of `samples` are encoded on: `requested`, or else the fewest that hold one.
/// Throws InvalidArgument if the rows' width or type does not suit the encoding.
/// Only a product or a circuit whose states are never made may have more than the usual `most`.
[[nodiscard]] int resolve_qubits(const Encoding& encoding, const ConstView& samples,
                                 std::optional<int> requested, int most = hal::max_qubits);

/// For work that makes no state of a product.
[[nodiscard]] int max_fidelity_qubits(const Encoding& encoding);

/// For work that needs only a circuit's light cones.
[[nodiscard]] int max_measured_qubits(const Encoding& encoding);

/// The states' type: `requested`, or else that which keeps the precision of the samples and of
/// any weights.
/// Throws InvalidArgument if it is not complex.
[[nodiscard]] DType resolve_dtype(const Encoding& encoding, DType samples,
                                  std::optional<DType> requested);

/// The qubits of `states`, which the message calls by the plural noun `role`.
/// Throws InvalidArgument if they are not complex, 2^n wide, and as many as the samples.
[[nodiscard]] int qubits_of_states(const ViewState& states, const ViewState& samples,
                                   std::string_view role);

}  // namespace qferry::detail
