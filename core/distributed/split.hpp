// An encoding as one rank sees it. With the top qubits fixed to the rank's bits, what is left is an
// encoding of the low qubits, and factors that the top ones add to it.
#pragma once

#include <complex>
#include <vector>

#include "core/encode/plan.hpp"

namespace qferry::detail {

struct Split {
  EncodePlan::Form low_form;
  /// Rows of one width, with column k for bit k.
  std::vector<double> low_samples;
  /// Rows for hal::TurnRows. For a circuit they follow each layer, and carry the scale of
  /// the top qubits' first Hadamard gates apart, in `first_scale`.
  std::vector<std::complex<double>> factors;
  double first_scale = 1;
};

/// `samples` are row-major float64 on the host, and validated. `plan` is of a product, iqp or
/// layers. Throws BadRow for an angle that overflows.
[[nodiscard]] Split split_for_rank(const EncodePlan& plan, const ViewState& samples, int low_qubits,
                                   int rank);

}  // namespace qferry::detail
