#pragma once

#include <cstddef>
#include <memory_resource>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "qferry/device.hpp"

namespace qferry::detail {

/// Straight from the driver, at the expense of the pool's idle blocks if need be. Throws
/// OutOfMemory.
[[nodiscard]] std::byte* pin(Device device, std::size_t bytes);

/// Keeps a device's pinned blocks for reuse: pinning is slow, and unpinning waits for the device.
/// A block comes back only when no work uses it.
class PinnedPool final : public std::pmr::memory_resource {
 public:
  explicit PinnedPool(Device device) : device_{device} {}

  void trim();

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override;
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::byte* take(std::size_t block_bytes);

  Device device_;
  std::mutex mutex_;
  std::unordered_map<std::size_t, std::vector<std::byte*>> idle_;  // by size
};

}  // namespace qferry::detail
