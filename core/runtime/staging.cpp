#include "core/runtime/staging.hpp"

#include <algorithm>
#include <utility>

#include "core/runtime/internals.hpp"
#include "core/runtime/pinned_pool.hpp"

namespace qferry::detail {

std::byte* Lane::memory() {
  if (memory_ == nullptr) {
    memory_ = pin(device_, bytes_);
    state_of(device_).tally.staging_bytes += bytes_;
  }
  return memory_;
}

const Stream& Lane::made(std::optional<Stream>& side) {
  return side ? *side : side.emplace(device_);
}

Lane& Staging::choose(bool small, std::uint64_t queue) {
  std::deque<Lane>& lanes = small ? small_ : large_;
  Lane* idle = nullptr;
  Lane* shared = nullptr;
  for (Lane& lane : lanes) {
    if (!lane.leased_ && lane.uses_.is_idle()) lane.queues_.clear();
    if (std::count(lane.queues_.begin(), lane.queues_.end(), queue) != 0) {
      if (lane.queues_.size() == 1) return lane;
      shared = &lane;
    }
    if (idle == nullptr && lane.queues_.empty()) idle = &lane;
  }
  if (idle == nullptr && lanes.size() < (small ? max_small_lanes : max_large_lanes)) {
    idle = &lanes.emplace_back(device_,
                               small ? small_slot_bytes : large_lane_slots * large_slot_bytes);
  }
  if (idle == nullptr && shared != nullptr) return *shared;
  if (idle != nullptr) idle->busy_since_ = ++clock_;
  // At the cap, queue behind the lane that is least likely to be stalled.
  const auto busy_longer = [](const Lane& a, const Lane& b) {
    return a.busy_since_ < b.busy_since_;
  };
  Lane& chosen = *std::max_element(lanes.begin(), lanes.end(), busy_longer);
  chosen.queues_.push_back(queue);
  return chosen;
}

Lane& Staging::lease(Fence& fence, std::size_t bytes) {
  const std::uint64_t queue = backend_of(fence.stream()).identity();
  std::unique_lock lock{mutex_};
  Lane* lane = &choose(bytes <= small_slot_bytes, queue);
  while (lane->leased_) {
    returned_.wait(lock);
    lane = &choose(bytes <= small_slot_bytes, queue);
  }
  lane->leased_ = true;
  lock.unlock();

  const auto give_back = [this, lane](UseLog* /*uses*/) {
    const std::lock_guard returning{mutex_};
    lane->leased_ = false;
    returned_.notify_all();
  };
  fence.follow({&lane->uses_, give_back}, Wait::lane_after_use);
  return *lane;
}

void Staging::trim() {
  std::vector<std::byte*> freed;
  freed.reserve(max_small_lanes + max_large_lanes);
  std::unique_lock lock{mutex_};
  for (std::deque<Lane>* lanes : {&small_, &large_}) {
    for (Lane& lane : *lanes) {
      if (lane.leased_ || lane.memory_ == nullptr || !lane.uses_.is_idle()) continue;
      freed.push_back(std::exchange(lane.memory_, nullptr));
      state_of(device_).tally.staging_bytes -= lane.bytes_;
    }
  }
  lock.unlock();
  for (std::byte* memory : freed) backend_of(device_).free_plain(memory, MemoryKind::pinned);
}

}  // namespace qferry::detail
