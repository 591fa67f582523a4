#pragma once

#include <mutex>

#include "backends/gpu/runtime/stream.hpp"

namespace qferry::hal::gpu {

/// A stream-ordered pool of the vendor's, made on first use. It is our own, so that its settings do
/// not change the host program's pool.
class VendorPool {
 public:
  VendorPool(Device& device, int ordinal) : device_{device}, ordinal_{ordinal} {}

  /// Null if it does not fit.
  [[nodiscard]] void* allocate(GpuStream& stream, std::size_t bytes);
  void deallocate(GpuStream& stream, void* block, std::size_t bytes);
  [[nodiscard]] std::size_t idle_bytes();
  /// Under the device's scope, once it is idle.
  void trim();
  /// Lets another GPU reach its blocks, if the driver agrees.
  void open_to(int peer);

 private:
  QFERRY_GPU(MemPool_t) native();

  Device& device_;
  int ordinal_;
  std::once_flag made_;
  QFERRY_GPU(MemPool_t) native_ = nullptr;
};

}  // namespace qferry::hal::gpu
