#pragma once

#include "core/formats/table/reader.hpp"
#include "qferry/communicator.hpp"
#include "qferry/loader.hpp"

namespace qferry::detail {

/// A rank's run of a table's rows. The counts are of rows that are not dropped, and are 0 for a
/// process by itself, which needs none.
struct RowShare {
  /// Knows how many rows it has, so that `shard` is one run.
  Source source;
  Shard shard = {};
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t total = 0;
  /// Of the whole table. The latter are lines of only separators, and known to the first rank.
  std::int64_t dropped_rows = 0;
  std::int64_t empty_rows = 0;

  /// Of all ranks, once each has read its own rows.
  [[nodiscard]] LoadProgress total_progress(Communicator& comm, const LoadProgress& own) const;
};

/// Reads the table beforehand only if it must be counted: text, or rows that may be dropped.
[[nodiscard]] RowShare share_rows(Communicator& comm, const Source& source,
                                  const ReadRequest& request);

}  // namespace qferry::detail
