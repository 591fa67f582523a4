#pragma once

#include "qferry/memory_resource.hpp"

namespace qferry::detail {

/// A device's default resource: its backend's stream-ordered pool.
class PoolResource final : public MemoryResource {
 public:
  explicit PoolResource(Device device) : device_{device} {}

  [[nodiscard]] Device device() const override { return device_; }
  [[nodiscard]] void* allocate(std::size_t bytes, const Stream& stream) override;
  void deallocate(void* block, std::size_t bytes, const Stream& stream) noexcept override;
  void trim() override;

 private:
  Device device_;
};

}  // namespace qferry::detail
