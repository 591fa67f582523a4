#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "core/hal/device.hpp"

namespace qferry::detail {

/// Eight sizes to each doubling, so that similar requests share blocks and waste at most an eighth.
[[nodiscard]] std::size_t size_class(std::size_t bytes);

/// A stream-ordered pool over a device's plain allocations. A freed block goes at once to the
/// stream that freed it, and to any other only when the work before its free has ended.
class BlockCache {
 public:
  BlockCache(hal::Device& device, MemoryKind kind) : device_{device}, kind_{kind} {}

  /// Null if it does not fit.
  [[nodiscard]] void* allocate(const Stream& stream, std::size_t bytes);
  void deallocate(const Stream& stream, void* block);
  /// Frees the idle blocks, for which it waits.
  void trim();
  [[nodiscard]] std::size_t idle_bytes() const { return idle_bytes_; }
  /// Whether `address` lies in a freed block, which the driver takes for a live one.
  [[nodiscard]] bool is_idle(const void* address);

 private:
  struct Block {
    std::size_t bytes;
    bool is_idle = false;
  };
  struct Idle {
    void* block;
    std::uint64_t queue;
    std::shared_ptr<hal::Event> freed;
  };

  void* reuse(std::uint64_t queue, std::size_t bytes);

  hal::Device& device_;
  MemoryKind kind_;
  std::mutex mutex_;
  std::map<const void*, Block> blocks_;
  std::multimap<std::size_t, Idle> idle_;  // by size, and then by age
  std::atomic<std::size_t> idle_bytes_ = 0;
};

}  // namespace qferry::detail
