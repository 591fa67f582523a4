#include "core/runtime/retirement.hpp"

#include <algorithm>
#include <iterator>

namespace qferry::detail {
namespace {

constexpr int calls_between_collections = 64;
constexpr std::size_t queues_per_call = 16;

/// Holding on is safe, and a failed device tells whoever waits for it.
bool has_surely_ended(hal::Event& end) {
  try {
    return end.is_done();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

void Retirement::hold_until(std::shared_ptr<hal::Event> end, std::uint64_t queue, Owners owners,
                            bool urgent) {
  const std::lock_guard lock{mutex_};
  queues_[queue].push_back({std::move(end), std::move(owners), urgent});
  ++added_since_collect_;
  urgent_count_ += urgent ? 1 : 0;
}

void Retirement::collect() noexcept {
  std::vector<Held> ended;  // outlives the lock: owners' destructors may call back into us
  const std::lock_guard lock{mutex_};
  added_since_collect_ = 0;
  try {
    for (auto entry = queues_.begin(); entry != queues_.end();) {
      auto& queue = entry->second;
      const auto running = std::partition_point(
          queue.begin(), queue.end(), [](const Held& held) { return has_surely_ended(*held.end); });
      for (auto count = running - queue.begin(); count > 0; --count) {
        ended.push_back(std::move(queue.front()));
        queue.pop_front();
        urgent_count_ -= ended.back().urgent ? 1 : 0;
      }
      entry = queue.empty() ? queues_.erase(entry) : std::next(entry);
    }
  } catch (const std::bad_alloc&) {
    // The rest goes next time.
  }
}

void Retirement::collect_if_due() noexcept {
  {
    const std::lock_guard lock{mutex_};
    if (urgent_count_ == 0 && added_since_collect_ < calls_between_collections) return;
    // A collection asks about every queue, so many of them share its cost among several calls.
    if (added_since_collect_ < static_cast<int>(queues_.size() / queues_per_call)) return;
  }
  collect();
}

}  // namespace qferry::detail
