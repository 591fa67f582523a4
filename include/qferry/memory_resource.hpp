#pragma once

#include <cstddef>
#include <memory>

#include "qferry/device.hpp"
#include "qferry/stream.hpp"

namespace qferry {

/// A stream-ordered allocator bound to one device. Implement it and call
/// Device::set_memory_resource() to share your program's pool. Any thread may call it.
/// A call into qferry, even into its own resource, may drop arrays and so call deallocate().
class QFERRY_API MemoryResource {
 public:
  MemoryResource() = default;
  MemoryResource(const MemoryResource&) = delete;
  MemoryResource& operator=(const MemoryResource&) = delete;
  virtual ~MemoryResource() = default;

  [[nodiscard]] virtual Device device() const = 0;
  /// A block aligned to 256 bytes, for work queued on `stream` from now on. `bytes` is never 0.
  /// Throws OutOfMemory. qferry checks the block as it does any foreign pointer.
  [[nodiscard]] virtual void* allocate(std::size_t bytes, const Stream& stream) = 0;
  /// `stream` is the one given to allocate(). Work already queued on it may still use the block.
  virtual void deallocate(void* block, std::size_t bytes, const Stream& stream) noexcept = 0;
  /// Returns cached blocks to the driver. May block until the device is idle.
  virtual void trim() {}
  /// Whether its blocks are managed memory, which the CPU and every GPU may use in place.
  [[nodiscard]] virtual bool is_managed() const { return false; }
};

/// Managed memory. Its arrays and grids live on `device`, and calls and accesses on the CPU and on
/// every other GPU take them without a copy, ordered as on any other stream. For the CPU device it
/// is ordinary memory. Throws DeviceError for a GPU that cannot share memory while it runs.
[[nodiscard]] QFERRY_API std::shared_ptr<MemoryResource> managed_resource(Device device);

}  // namespace qferry
