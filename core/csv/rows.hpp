#pragma once

#include "core/csv/dialect.hpp"

namespace qferry::detail {

enum class FieldRole : std::uint8_t { skipped, sample, whole_label, real_label, text_label };

/// All that is needed to parse any block of a file.
struct CsvPlan {
  ReadRequest request;
  char separator = ',';
  NumberStyle style = {};
  /// Empty if there is no header.
  std::vector<std::string> names = {};
  Columns columns = {};
  /// Of each column.
  std::vector<FieldRole> roles = {};
};

/// `block` holds whole records. The chunk ends at the first that is bad.
[[nodiscard]] Chunk parse_rows(std::string_view block, const CsvPlan& plan);

}  // namespace qferry::detail
