#pragma once

#include <iostream>

#include "core/runtime/text.hpp"
#include "core/table/reader.hpp"

namespace qferry::cli {

/// Tells what was left out of a table, or changed in it.
inline void print_remarks(const std::string& table, const std::vector<std::string>& remarks) {
  for (const std::string& remark : remarks)
    std::cerr << "qferry: " << detail::printable(detail::named(table, remark)) << '\n';
}

}  // namespace qferry::cli
