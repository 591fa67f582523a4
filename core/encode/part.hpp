#pragma once

#include "qferry/encode.hpp"

namespace qferry::detail {

/// As encode(), for rows that a larger batch numbers from `first_row`.
[[nodiscard]] Array encode_part(const Stream& stream, const ConstView& samples,
                                const Encoding& encoding, const EncodeOptions& options,
                                std::int64_t first_row);

}  // namespace qferry::detail
