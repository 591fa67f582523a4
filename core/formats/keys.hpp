// Columns that stand in the names of folders, as in year=2024/part-0.parquet.
#pragma once

#include <filesystem>

#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// The value of `key` in a file's path within its table, which is empty if it is null. Unset if
/// the path has no such key.
[[nodiscard]] std::optional<std::string> value_of_key(const std::filesystem::path& file,
                                                      std::string_view key);

/// One key as the labels: integers or other numbers if all its values are, and else text.
class KeyLabels {
 public:
  /// `values` has one for each file.
  KeyLabels(std::vector<std::string> values, ReadRequest request);

  void describe(TableLayout& layout) const;
  /// Gives each row of `chunk` the label of `file`.
  void add_to(Chunk& chunk, std::size_t file) const;

 private:
  std::vector<std::string> values_;
  ReadRequest request_;
  std::optional<DType> dtype_;
};

}  // namespace qferry::detail
