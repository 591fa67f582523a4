#include "core/runtime/quarantine.hpp"

#include <algorithm>

#include "core/runtime/capture.hpp"
#include "core/runtime/fence.hpp"
#include "core/runtime/frameworks.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/pool_resource.hpp"

namespace qferry::detail {
namespace {

constexpr std::size_t max_waiting_bytes = std::size_t{256} << 20;
constexpr std::size_t max_waiting_blocks = 256;
/// More than this share of the device would be missed by others before our next allocation.
constexpr std::size_t urgent_share = 32;

}  // namespace

void Quarantine::add_block(const Stream& home, std::shared_ptr<MemoryResource> resource,
                           void* block, std::size_t bytes) {
  const bool is_own = dynamic_cast<PoolResource*>(resource.get()) != nullptr;
  add(home, {bytes, block, std::move(resource), is_own ? std::nullopt : std::optional{home}});
}

void Quarantine::add_owner(const Stream& home, std::shared_ptr<const void> owner,
                           std::size_t bytes) {
  add(home, {.bytes = bytes, .owner = std::move(owner)});
  release_if_due(home);  // a loop that only writes into such memory never allocates
}

void Quarantine::add(const Stream& home, Entry entry) {
  // A bare handle may be destroyed as soon as its last array is gone.
  const bool needs_bare_handle = entry.home && home.kind() == StreamKind::borrowed &&
                                 Internals::state(home)->keep_alive.use_count() == 0;
  {
    const std::lock_guard lock{mutex_};
    tally(entries_.emplace_back(std::move(entry)), true);
  }
  if (needs_bare_handle || bytes_ > device_.memory_bytes() / urgent_share) release(home);
}

void Quarantine::tally(const Entry& entry, bool is_added) {
  const auto change = [&](std::atomic<std::size_t>& total, std::size_t amount) {
    is_added ? total += amount : total -= amount;
  };
  change(count_, 1);
  change(bytes_, entry.bytes);
  if (entry.resource && !entry.home) change(pool_bytes_, entry.bytes);
}

void Quarantine::release_if_due(const Stream& stream) {
  if (count_ >= max_waiting_blocks || bytes_ >= max_waiting_bytes) release(stream);
}

std::vector<Quarantine::Entry> Quarantine::take_all() {
  const std::lock_guard lock{mutex_};
  const auto is_captured = [](const Entry& entry) {
    return entry.home && may_be_capturing(*entry.home);
  };
  if (std::ranges::any_of(entries_, is_captured)) return {};
  for (const Entry& entry : entries_) tally(entry, false);
  return std::exchange(entries_, {});
}

void Quarantine::release(const Stream& stream) {
  const auto ask = frameworks().may_be_capturing;
  if (!holds_any() || may_be_capturing(stream) || (ask != nullptr && ask(device_))) return;
  const std::vector<Entry> entries = take_all();
  if (entries.empty()) return;
  const std::optional<Event> all = Fence::mark_all(device_);
  const Stream* waiting = nullptr;
  Owners owners;
  for (const Entry& entry : entries) {
    if (!entry.resource) {
      owners.push_back(entry.owner);
      continue;
    }
    const Stream& home = entry.home ? *entry.home : stream;
    if (all && (waiting == nullptr || *waiting != home))
      Fence::order(home, *all, Wait::reuse_after_all);
    waiting = &home;
    entry.resource->deallocate(entry.block, entry.bytes, home);
  }
  if (!all || owners.empty()) return;
  state_of(device_).retirement.hold_until(Internals::state(*all), new_queue_id(), std::move(owners),
                                          true);
}

}  // namespace qferry::detail
