#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "qferry/qferry.hpp"

namespace qferry::test {

/// Replaces a device's resource while it lives, and notes what passes through to it.
class WatchedMemory {
 public:
  struct Log {
    std::size_t allocated_bytes = 0;
    std::size_t wrong_frees = 0;  // of a block that is not live, or on another stream
    std::map<void*, Stream> live;
  };

  /// `fails()` is asked, under a lock, whether to refuse an allocation.
  explicit WatchedMemory(Device device, std::function<bool()> fails = {})
      : resource_{std::make_shared<Resource>(device.memory_resource(), std::move(fails))} {
    device.set_memory_resource(resource_);
  }
  WatchedMemory(const WatchedMemory&) = delete;
  WatchedMemory& operator=(const WatchedMemory&) = delete;
  ~WatchedMemory() { resource_->device().set_memory_resource(resource_->upstream); }

  [[nodiscard]] Log log() const {
    const std::lock_guard lock{resource_->mutex};
    return resource_->log;
  }

 private:
  struct Resource final : MemoryResource {
    Resource(std::shared_ptr<MemoryResource> inner, std::function<bool()> refuses)
        : upstream{std::move(inner)}, fails{std::move(refuses)} {}
    [[nodiscard]] Device device() const override { return upstream->device(); }
    void trim() override { upstream->trim(); }

    void* allocate(std::size_t bytes, const Stream& stream) override {
      std::unique_lock lock{mutex};
      if (fails && fails()) throw OutOfMemory{"the test's resource", bytes, 0};
      lock.unlock();
      void* block = upstream->allocate(bytes, stream);
      lock.lock();
      log.allocated_bytes += bytes;
      log.live.emplace(block, stream);
      return block;
    }

    void deallocate(void* block, std::size_t bytes, const Stream& stream) noexcept override {
      std::unique_lock lock{mutex};
      const auto entry = log.live.extract(block);
      if (entry.empty() || entry.mapped() != stream) ++log.wrong_frees;
      lock.unlock();
      upstream->deallocate(block, bytes, stream);
    }

    std::shared_ptr<MemoryResource> upstream;
    std::function<bool()> fails;
    std::mutex mutex;
    Log log;
  };
  std::shared_ptr<Resource> resource_;
};

}  // namespace qferry::test
