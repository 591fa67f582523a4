#include "core/runtime/pool_resource.hpp"

#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {

PoolResource::PoolResource(Device device, MemoryKind kind) : device_{device}, kind_{kind} {
  DeviceState& state = state_of(device);
  if (!state.backend.facts().has_pool) cache_ = &state.plain_blocks;
  if (kind == MemoryKind::managed) cache_ = &state.managed_blocks;
}

void* PoolResource::allocate(std::size_t bytes, const Stream& stream) {
  if (stream.device() != device_) {
    throw InvalidArgument{concat("the pool of ", device_.name(), " cannot allocate on a stream of ",
                                 stream.device().name())};
  }
  hal::Device& device = backend_of(device_);
  const auto attempt = [&] {
    return cache_ != nullptr ? cache_->allocate(stream, bytes)
                             : device.allocate(backend_of(stream), bytes);
  };
  // Managed memory may be larger than the device, since the driver pages it.
  if (bytes <= device_.memory_bytes() || (is_managed() && bytes <= Device::cpu().memory_bytes())) {
    if (void* block = attempt()) return block;
    trim();
    if (void* block = attempt()) return block;
  }
  throw OutOfMemory{device_.name(), bytes, device.free_bytes()};
}

void PoolResource::deallocate(void* block, std::size_t bytes, const Stream& stream) noexcept {
  try {
    if (cache_ != nullptr) return cache_->deallocate(stream, block);
    backend_of(device_).deallocate(backend_of(stream), block, bytes);
  } catch (const std::exception&) {
    // The driver has failed or, at exit, gone; the memory goes with it.
  }
}

void PoolResource::trim() {
  state_of(device_).retirement.collect();
  trim_pools(device_);
}

void trim_pools(Device device) {
  DeviceState& state = state_of(device);
  state.backend.trim();
  if (device.is_cpu()) return;  // which has no such blocks, and whose locks a fork may have copied
  state.plain_blocks.trim();
  state.managed_blocks.trim();
}

}  // namespace detail

std::shared_ptr<MemoryResource> managed_resource(Device device) {
  if (!detail::backend_of(device).facts().has_managed_memory) {
    throw DeviceError{detail::concat(
        device.name(), " cannot share managed memory with the host while it runs; copy instead")};
  }
  return std::make_shared<detail::PoolResource>(
      device, device.is_cpu() ? MemoryKind::device : MemoryKind::managed);
}

}  // namespace qferry
