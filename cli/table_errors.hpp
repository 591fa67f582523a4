#pragma once

#include <string>

#include "core/io/table.hpp"
#include "core/runtime/text.hpp"
#include "qferry/error.hpp"

namespace qferry::cli {

/// Runs `work`, and names the file, and the line of a bad row, in what it throws of `table`.
template <class Work>
void blaming_table(const std::string& path, const detail::Table& table, Work work) {
  using detail::concat;
  try {
    work();
  } catch (const BadRow& error) {
    const std::string line =
        table.lines.empty() ? "" : concat(" (line ", table.lines.at(error.row()), ")");
    throw InvalidArgument{concat(path, ": row ", error.row(), line, ": ", error.cause())};
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{concat(path, ": ", error.what())};
  }
}

}  // namespace qferry::cli
