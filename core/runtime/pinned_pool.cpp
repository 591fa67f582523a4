#include "core/runtime/pinned_pool.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/host_memory.hpp"
#include "core/base/text.hpp"
#include "core/runtime/block_cache.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/error.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {
namespace {

constexpr std::size_t max_pinned_bytes = std::size_t{1} << 60;

[[noreturn]] void refuse(Device device, std::size_t bytes) {
  throw OutOfMemory{concat("the host, pinned for ", device.name()), bytes, free_host_bytes()};
}

std::size_t block_size(std::size_t bytes, std::size_t alignment) {
  return size_class(std::max<std::size_t>(bytes, 1) +
                    (alignment > block_alignment ? alignment : 0));
}

}  // namespace

std::byte* pin(Device device, std::size_t bytes) {
  const auto attempt = [&] {
    return fits_host(bytes) ? backend_of(device).allocate_plain(bytes, MemoryKind::pinned)
                            : nullptr;
  };
  void* block = attempt();
  if (block == nullptr && bytes <= total_host_bytes()) {
    state_of(device).pinned->trim();
    block = attempt();
  }
  if (block == nullptr) refuse(device, bytes);
  ++state_of(device).tally.pinned_allocations;
  return static_cast<std::byte*>(block);
}

std::byte* PinnedPool::take(std::size_t block_bytes) {
  {
    const std::lock_guard lock{mutex_};
    if (const auto entry = idle_.find(block_bytes);
        entry != idle_.end() && !entry->second.empty()) {
      std::byte* block = entry->second.back();
      entry->second.pop_back();
      state_of(device_).tally.idle_pinned_bytes -= block_bytes;
      return block;
    }
  }
  return pin(device_, block_bytes);
}

void* PinnedPool::do_allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes > max_pinned_bytes || alignment > max_pinned_bytes) refuse(device_, bytes);
  state_of(device_).retirement.collect_if_due();  // dropped buffers' work may have ended
  const std::size_t block_bytes = block_size(bytes, alignment);
  std::byte* block = take(block_bytes);
  state_of(device_).tally.pinned_bytes += block_bytes;
  if (alignment <= block_alignment) return block;
  // The gap in front is never empty, and holds the block's address.
  std::byte* aligned = block + (alignment - reinterpret_cast<std::uintptr_t>(block) % alignment);
  std::memcpy(aligned - sizeof block, &block, sizeof block);
  return aligned;
}

void PinnedPool::do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) {
  auto* block = static_cast<std::byte*>(memory);
  if (alignment > block_alignment) std::memcpy(&block, block - sizeof block, sizeof block);
  const std::size_t block_bytes = block_size(bytes, alignment);
  Tally& tally = state_of(device_).tally;
  tally.pinned_bytes -= block_bytes;
  try {
    const std::lock_guard lock{mutex_};
    idle_[block_bytes].push_back(block);
    tally.idle_pinned_bytes += block_bytes;
  } catch (const std::bad_alloc&) {
    // Losing the block beats throwing from a container's destructor.
  }
}

void PinnedPool::trim() {
  std::unique_lock lock{mutex_};
  const auto idle = std::exchange(idle_, {});
  state_of(device_).tally.idle_pinned_bytes = 0;
  lock.unlock();
  for (const auto& [size, blocks] : idle) {
    for (std::byte* block : blocks) backend_of(device_).free_plain(block, MemoryKind::pinned);
  }
}

}  // namespace qferry::detail
