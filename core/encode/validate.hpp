#pragma once

#include "qferry/encoding.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// Throws the BadRow that encoding these row-major host samples would, without making any state.
/// For a job of many batches, where the kernels would come to a late row only after long work.
/// Only an angle that is not finite is left to the kernels.
void validate_rows(const ViewState& samples, const Encoding& encoding, int qubits);

}  // namespace qferry::detail
