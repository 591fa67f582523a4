#include "core/runtime/write_log.hpp"

#include <mutex>

namespace qferry::detail {
namespace {

bool holds_part_of(Footprint range, Footprint other) {
  // An empty array still carries the errors of what it was made from.
  return range.bytes == 0 || range.meets(other);
}

}  // namespace

void WriteLog::note(const ViewState& view, std::shared_ptr<const CompletionState> completion) {
  const Footprint range = footprint(view);
  const bool has_gaps = range.bytes > dense_bytes(view.shape, view.dtype);
  const std::lock_guard lock{mutex_};
  std::erase_if(writes_, [&](const Write& earlier) {
    const Footprint old = earlier.range;
    const bool is_replaced = has_gaps ? old.begin == range.begin && old.bytes == range.bytes
                                      : old.begin >= range.begin && old.end() <= range.end();
    return is_replaced || (!earlier.triangle && !joined({earlier.status}));
  });
  if (keeps_statuses_ && (completion->status || completion->triangle))
    writes_.push_back({range, completion->status, completion->triangle});
  latest_.swap(completion);
}

std::shared_ptr<const CompletionState> WriteLog::latest() const {
  const std::lock_guard lock{mutex_};
  return latest_;
}

std::shared_ptr<const Status> WriteLog::status_of(const ViewState& view) const {
  const Footprint range = footprint(view);
  std::vector<std::shared_ptr<const Status>> statuses;
  const std::lock_guard lock{mutex_};
  for (const Write& write : writes_) {
    if (holds_part_of(write.range, range)) statuses.push_back(write.status);
  }
  return joined(statuses);
}

std::optional<Triangle> WriteLog::triangle_of(const ViewState& view) const {
  const Footprint range = footprint(view);
  const std::lock_guard lock{mutex_};
  for (auto write = writes_.rbegin(); write != writes_.rend(); ++write) {
    const Footprint written = write->range;
    if (written.begin <= range.begin && range.end() <= written.end()) return write->triangle;
    if (holds_part_of(written, range)) break;
  }
  return std::nullopt;
}

}  // namespace qferry::detail
