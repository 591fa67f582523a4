#pragma once

#include "cli/ranks.hpp"
#include "core/formats/table/reader.hpp"
#include "qferry/loader.hpp"

namespace qferry::cli {

/// A rank's run of a table's rows. The counts are of rows that are not dropped.
struct RowShare {
  /// Knows how many rows it has, so that `shard` is one run.
  detail::Source source;
  Shard shard;
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t total = 0;
  /// Of the whole table. The latter are lines of only separators, and known to the first rank.
  std::int64_t dropped_rows = 0;
  std::int64_t empty_rows = 0;
};

/// Throws InvalidArgument for a pipe, which several ranks cannot read.
void require_file(const detail::Source& source);

/// Reads the table beforehand only if it must be counted: text, or rows that may be dropped.
[[nodiscard]] RowShare share_rows(Communicator& comm, const std::string& path,
                                  const detail::ReadRequest& request);

/// The first rank tells what all have left out or changed.
void print_shared_remarks(Communicator& comm, const RowShare& share, const LoadProgress& own);

}  // namespace qferry::cli
