#pragma once

#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// Its content decides the format.
[[nodiscard]] std::unique_ptr<Reader> open_file(const std::filesystem::path& path,
                                                const ReadRequest& request);
/// The files in it and below it as one table, in the order of their names.
[[nodiscard]] std::unique_ptr<Reader> open_folder(const std::filesystem::path& path,
                                                  const ReadRequest& request);

}  // namespace qferry::detail
