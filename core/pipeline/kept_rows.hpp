#pragma once

#include "core/formats/io/spool.hpp"
#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// The row-major samples in `spool` as a table, so that a second pass need not decode them again.
[[nodiscard]] Source source_of_kept_rows(std::shared_ptr<const Spool> spool, DType dtype,
                                         std::int64_t width);

}  // namespace qferry::detail
