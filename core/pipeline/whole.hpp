// Work on a whole table at once. Each throws as a Loader does, at the first bad row.
#pragma once

#include "core/pipeline/pipeline.hpp"
#include "qferry/table.hpp"

namespace qferry::detail {

struct WholeTable {
  HostBatch rows;
  TableLayout layout;
};
/// It may have no rows.
[[nodiscard]] WholeTable read_whole(const Source& source, const ReadRequest& request,
                                    Shard shard = {});
/// Decodes a shard, and keeps nothing.
[[nodiscard]] LoadProgress count_rows(const Source& source, const ReadRequest& request,
                                      Shard shard);
/// Throws InvalidArgument if there are none.
void require_rows(const std::string& name, const LoadProgress& progress);
/// The same request for another pass, which the end of an earlier one does not stop.
[[nodiscard]] ReadRequest renewed(ReadRequest request);

/// Shows `use` each batch that has rows, and then throws what ended them early.
LoadProgress for_each_batch(Job& job, const std::function<void(HostBatch&)>& use);

/// Into one finished array.
[[nodiscard]] EncodedTable encode_whole(const Stream& stream, Job& job);

[[nodiscard]] inline LoadOptions load_options(const TableEncodeOptions& options) {
  return {.table = options.table, .encode = options.encode, .memory_budget = options.memory_budget};
}

}  // namespace qferry::detail
