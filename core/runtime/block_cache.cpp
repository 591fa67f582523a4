#include "core/runtime/block_cache.hpp"

#include <algorithm>
#include <bit>

#include "core/base/host_memory.hpp"
#include "core/runtime/fence.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max(block_alignment, std::bit_floor(bytes) / 8);
  return (bytes + step - 1) / step * step;
}

void* BlockCache::reuse(std::uint64_t queue, std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  const auto end = idle_.upper_bound(size_class(bytes));
  const auto found = std::find_if(idle_.lower_bound(bytes), end, [&](const auto& each) {
    return each.second.queue == queue || each.second.freed->is_done();
  });
  if (found == end) return nullptr;
  idle_bytes_ -= found->first;
  blocks_.at(found->second.block).is_idle = false;
  return idle_.extract(found).mapped().block;
}

void* BlockCache::allocate(const Stream& stream, std::size_t bytes) {
  if (void* block = reuse(backend_of(stream).identity(), bytes)) return block;
  // Where memory is short, a managed allocation does not fail, but has the driver page.
  if (kind_ == MemoryKind::managed && (bytes > device_.free_bytes() || !fits_host(bytes))) trim();
  // On a device that is nearly full, only the exact size may fit.
  for (const std::size_t size : {size_class(bytes), bytes}) {
    if (void* block = device_.allocate_plain(size, kind_)) {
      const std::lock_guard lock{mutex_};
      blocks_[block] = {size};
      return block;
    }
  }
  return nullptr;
}

void BlockCache::deallocate(const Stream& stream, void* block) {
  Idle idle{block, backend_of(stream).identity(), Internals::state(Fence::mark(stream))};
  const std::lock_guard lock{mutex_};
  Block& freed = blocks_.at(block);
  idle_.emplace(freed.bytes, std::move(idle));
  idle_bytes_ += freed.bytes;
  freed.is_idle = true;
}

bool BlockCache::is_idle(const void* address) {
  if (idle_bytes_ == 0) return false;
  const std::lock_guard lock{mutex_};
  const auto next = blocks_.upper_bound(address);
  if (next == blocks_.begin()) return false;
  const auto& [start, block] = *std::prev(next);
  return block.is_idle && address < static_cast<const std::byte*>(start) + block.bytes;
}

void BlockCache::trim() {
  std::unique_lock lock{mutex_};
  const auto idle = std::exchange(idle_, {});
  for (const auto& [size, each] : idle) blocks_.erase(each.block);
  idle_bytes_ = 0;
  lock.unlock();
  for (const auto& [size, each] : idle) {
    each.freed->sync();
    device_.free_plain(each.block, kind_);
  }
}

}  // namespace qferry::detail
