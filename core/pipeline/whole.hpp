// Work on a whole table at once. Each throws as a Loader does, at the first bad row.
#pragma once

#include "core/pipeline/pipeline.hpp"

namespace qferry::detail {

struct WholeTable {
  HostBatch rows;
  TableLayout layout;
};
/// One shard of several may have no rows.
[[nodiscard]] WholeTable read_whole(const Source& source, const ReadRequest& request,
                                    Shard shard = {});
/// Decodes a shard, and keeps nothing.
[[nodiscard]] LoadProgress count_rows(const Source& source, const ReadRequest& request,
                                      Shard shard);
/// Throws InvalidArgument if there are none.
void require_rows(const std::string& name, const LoadProgress& progress);
/// The same request for another pass, which the end of an earlier one does not stop.
[[nodiscard]] ReadRequest renewed(ReadRequest request);

struct EncodedTable {
  Array states;
  LoadProgress progress;
};
/// Into one finished array. The host never holds all the samples.
[[nodiscard]] EncodedTable encode_whole(const Stream& stream, Job& job, const Watcher& watcher);

/// Looks for bad rows without making any state, and shows each batch to `on_batch` once it passes.
LoadProgress validate_whole(Job& job, const Watcher& watcher,
                            const std::function<void(const HostBatch&)>& on_batch = {});

/// Into a .npy file, which appears whole or not at all. `rows` is their number, if it is known.
LoadProgress write_whole(Job job, const std::filesystem::path& path,
                         std::optional<std::int64_t> rows, const Watcher& watcher);

}  // namespace qferry::detail
