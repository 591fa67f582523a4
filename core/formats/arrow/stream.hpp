#pragma once

#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// As TableSource's constructor.
[[nodiscard]] Source source_of_arrow_stream(ArrowArrayStream* stream);

}  // namespace qferry::detail
