#pragma once

#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// Makes a label that is NaN a missing one, under the request's policy. No kernel would notice it.
void settle_nan_labels(Chunk& chunk, const ReadRequest& request);

}  // namespace qferry::detail
