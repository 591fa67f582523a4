#pragma once

#include "core/runtime/block_cache.hpp"
#include "qferry/memory_resource.hpp"

namespace qferry::detail {

/// Our own resources: a device's default one, and that for its managed memory.
class PoolResource final : public MemoryResource {
 public:
  explicit PoolResource(Device device, MemoryKind kind = MemoryKind::device);

  [[nodiscard]] Device device() const override { return device_; }
  [[nodiscard]] bool is_managed() const override { return kind_ == MemoryKind::managed; }
  [[nodiscard]] void* allocate(std::size_t bytes, const Stream& stream) override;
  void deallocate(void* block, std::size_t bytes, const Stream& stream) noexcept override;
  void trim() override;

 private:
  Device device_;
  MemoryKind kind_;
  BlockCache* cache_ = nullptr;  // null for the backend's own pool
};

/// Waits for the device, and gives the idle blocks of all those back to the driver.
void trim_pools(Device device);

}  // namespace qferry::detail
