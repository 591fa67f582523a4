// How a CSV file is written, as its first lines show.
#pragma once

#include <span>

#include "core/formats/csv/numbers.hpp"
#include "core/formats/table/columns.hpp"

namespace qferry::detail {

struct CsvRecord {
  std::vector<std::string_view> fields;
  /// From 1.
  std::int64_t line;
  /// From its start to the end of the head.
  std::string_view text;
};

/// The first records, up to one that is broken.
[[nodiscard]] std::vector<CsvRecord> sample_records(std::string_view head, char separator);
/// The number of fields that most rows of numbers have, or 0 if there are no such rows.
[[nodiscard]] std::size_t usual_width(const std::vector<CsvRecord>& records);
/// Tab, semicolon, bar, comma or space: one that fits the header, and else whichever finds the most
/// digits in rows of one width.
[[nodiscard]] char find_separator(std::string_view head, std::optional<char> decimal);

/// By the first number that can be read in only one way.
[[nodiscard]] std::optional<char> decimal_shown_in(std::span<const CsvRecord> rows,
                                                   const Columns& columns);
[[nodiscard]] NumberStyle find_number_style(std::span<const CsvRecord> rows, const Columns& columns,
                                            char separator, std::optional<char> decimal);

}  // namespace qferry::detail
