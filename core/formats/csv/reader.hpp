#pragma once

#include "core/formats/io/input_file.hpp"
#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// Samples come as float64.
[[nodiscard]] std::unique_ptr<Reader> open_csv(std::unique_ptr<InputFile> file,
                                               const ReadRequest& request);

}  // namespace qferry::detail
