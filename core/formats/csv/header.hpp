// What stands above a CSV file's rows.
#pragma once

#include "core/formats/csv/dialect.hpp"

namespace qferry::detail {

struct CsvHeader {
  /// The records before the first row: titles, and then any header.
  std::size_t records = 0;
  /// Without empty columns at the end.
  std::size_t width = 0;
  /// Empty if there is no header.
  std::vector<std::string> names = {};
  /// An index and empty columns, which have no name.
  std::vector<std::size_t> unwanted = {};
  std::vector<std::string> notes = {};
};

/// A wrong guess would add or lose a row, so what could be read in two ways throws InvalidArgument.
[[nodiscard]] CsvHeader find_header(const std::vector<CsvRecord>& records,
                                    const ReadRequest& request);

}  // namespace qferry::detail
