#pragma once

#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// Throws InvalidArgument.
[[nodiscard]] Source source_of_arrays(TableArrays given);

}  // namespace qferry::detail
