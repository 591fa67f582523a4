#pragma once

#include "core/formats/npy/header.hpp"
#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// Axes after the first are flattened into the row.
[[nodiscard]] std::unique_ptr<Reader> open_npy(std::unique_ptr<InputFile> file,
                                               const ReadRequest& request);

}  // namespace qferry::detail
