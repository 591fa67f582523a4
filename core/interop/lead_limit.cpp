#include "core/interop/lead_limit.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "core/runtime/internals.hpp"

namespace qferry::detail {
namespace {

/// The driver's queue is short enough to limit smaller ones.
constexpr std::size_t min_bytes = std::size_t{1} << 20;
/// Keeps the GPU busy while the host waits.
constexpr std::size_t min_ahead = 3;

struct Held {
  const void* data;
  std::size_t bytes;
  std::uint64_t queue;
  Event end;
};

struct Ledger {
  std::deque<Held> held;
  std::size_t bytes = 0;
};

}  // namespace

void limit_lead(const Stream& stream, const Event& end, Footprint foreign) {
  const std::size_t bytes = foreign.bytes;
  if (bytes < min_bytes) return;
  const std::uint64_t queue = Internals::state(stream)->serial;
  std::optional<Event> awaited;
  {
    static std::mutex mutex;
    static auto* const ledgers = new std::map<const void*, Ledger>;
    const std::lock_guard lock{mutex};
    auto& [held, total] = (*ledgers)[Internals::state(stream.device())];
    // At the same address it is the same array, or the earlier one is gone.
    const auto same = std::ranges::find(held, foreign.begin, &Held::data);
    if (same != held.end()) {
      total -= same->bytes;
      held.erase(same);
    }
    held.push_back({foreign.begin, bytes, queue, end});
    total += bytes;
    for (; total > stream.device().memory_bytes() / 8 && held.size() > min_ahead;
         held.pop_front()) {
      total -= held.front().bytes;
      if (held.front().queue == queue) awaited = held.front().end;
    }
  }
  if (awaited) awaited->sync();
}

}  // namespace qferry::detail
