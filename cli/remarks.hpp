#pragma once

#include <iostream>

#include "qferry/table.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {

/// Tells what was left out of a table, or changed in it.
inline void print_remarks(const std::string& table, const std::vector<std::string>& remarks) {
  for (const std::string& remark : remarks)
    std::cerr << "qferry: " << text::printable(text::named(table, remark)) << '\n';
}

inline void print_table_remarks(const TableSource& source, const Table& table) {
  print_remarks(source.name(), table.notes());
  print_remarks(source.name(), remarks_on(table.progress()));
}

}  // namespace qferry::cli
