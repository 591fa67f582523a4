#pragma once

#include "core/formats/io/file_stamp.hpp"
#include "qferry/remote.hpp"

namespace qferry::detail {

[[nodiscard]] bool is_remote(const std::filesystem::path& path);

/// Throws InvalidArgument for a URL with a password or a query, which messages would show.
void refuse_secrets(std::string_view url);

/// Throws InvalidArgument if the program has brought none.
[[nodiscard]] RemoteStore& remote_store();

/// As FileStamp::of, for a URL too.
[[nodiscard]] std::optional<FileStamp> stamp_of(const std::filesystem::path& path);

[[noreturn]] void throw_absent(const std::filesystem::path& url);

}  // namespace qferry::detail
