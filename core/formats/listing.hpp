// Which files in a folder make its table.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace qferry::detail {

struct Listing {
  /// In the order of their names, with part-2 before part-10.
  std::vector<std::filesystem::path> files;
  /// On the backups and second names that were left out.
  std::vector<std::string> notes;
};

/// Throws FileError, and InvalidArgument where the files alone do not tell which rows count.
[[nodiscard]] Listing list_table(const std::filesystem::path& folder);

/// Whether a folder's table passes over a file or a subfolder of this name.
[[nodiscard]] bool is_left_out(const std::string& name);

}  // namespace qferry::detail
