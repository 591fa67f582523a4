#pragma once

#include "core/formats/csv/dialect.hpp"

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
  /// Whether labels that are read as text look like numbers, such as 007.
  bool labels_are_codes = false;

  /// Whether a line of separators is a row of zeros, unless only such lines follow it.
  [[nodiscard]] bool fills_empty_rows() const { return request.table.nulls == Nulls::zero; }
};

/// `block` holds whole records. The chunk ends at the first that is bad.
[[nodiscard]] Chunk parse_rows(std::string_view block, const CsvPlan& plan, bool is_last);

}  // namespace qferry::detail
