#pragma once

#include <filesystem>

#include "core/formats/arrow/abi.hpp"
#include "core/formats/io/input_file.hpp"
#include "core/formats/table/reader.hpp"
#include "qferry/arrow.hpp"

namespace qferry::detail {

[[nodiscard]] std::unique_ptr<Reader> open_arrow_file(std::unique_ptr<InputFile> input,
                                                      const std::filesystem::path& path,
                                                      ArrowFormat format,
                                                      const ReadRequest& request);

}  // namespace qferry::detail
