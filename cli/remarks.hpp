#pragma once

#include <iostream>

#include "core/base/text.hpp"
#include "core/formats/table/reader.hpp"

namespace qferry::cli {

/// Tells what was left out of a table, or changed in it.
inline void print_remarks(const std::string& table, const std::vector<std::string>& remarks) {
  for (const std::string& remark : remarks)
    std::cerr << "qferry: " << detail::printable(detail::named(table, remark)) << '\n';
}

}  // namespace qferry::cli
