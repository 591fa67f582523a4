#include "backends/gpu/runtime/vendor_pool.hpp"

#include <algorithm>
#include <limits>

#include "backends/gpu/runtime/free_watch.hpp"

namespace qferry::hal::gpu {

QFERRY_GPU(MemPool_t) VendorPool::native() {
  std::call_once(made_, [this] {
    QFERRY_GPU(MemPoolProps) properties{};
    properties.allocType = QFERRY_GPU(MemAllocationTypePinned);
    properties.location.type = QFERRY_GPU(MemLocationTypeDevice);
    properties.location.id = ordinal_;
    check(QFERRY_GPU(MemPoolCreate)(&native_, &properties), "creating a memory pool");
    const auto set = [this](auto attribute, auto value) {
      check(QFERRY_GPU(MemPoolSetAttribute)(native_, attribute, &value),
            "configuring a memory pool");
    };
    // By default every sync empties the pool, and the next allocation maps memory again.
    set(QFERRY_GPU(MemPoolAttrReleaseThreshold), std::numeric_limits<std::uint64_t>::max());
    // Otherwise the pool may make a stream wait for a stalled one, to reuse its block.
    set(QFERRY_GPU(MemPoolReuseAllowInternalDependencies), 0);
  });
  return native_;
}

void* VendorPool::allocate(GpuStream& stream, std::size_t bytes) {
  const vendor::DeviceScope scope{ordinal_};
  const OutsideCapture outside;
  // The pool would take all free memory, starving other programs, before it gave up.
  if (bytes > device_.facts().memory_bytes / 8 && bytes > device_.free_bytes() + idle_bytes())
    return nullptr;
  void* block = nullptr;
  if (!fits(QFERRY_GPU(MallocFromPoolAsync)(&block, bytes, native(), stream.native())))
    return nullptr;
  const std::size_t unseen = stream.unseen_free_bytes;
  stream.unseen_free_bytes = unseen - std::min(unseen, bytes);
  return block;
}

void VendorPool::deallocate(GpuStream& stream, void* block, std::size_t bytes) {
  const vendor::DeviceScope scope{ordinal_};
  const OutsideCapture outside;
  check(QFERRY_GPU(FreeAsync)(block, stream.native()), "freeing memory");
  stream.unseen_free_bytes += bytes;
  if (stream.unseen_free_bytes < device_.facts().memory_bytes / 32) return;
  stream.unseen_free_bytes = 0;
  FreeWatch::get().watch(stream);
}

std::size_t VendorPool::idle_bytes() {
  const vendor::DeviceScope scope{ordinal_};
  const auto read = [this](auto attribute) {
    std::uint64_t bytes = 0;
    check(QFERRY_GPU(MemPoolGetAttribute)(native(), attribute, &bytes), "reading the pool's size");
    return bytes;
  };
  const std::uint64_t reserved = read(QFERRY_GPU(MemPoolAttrReservedMemCurrent));
  return reserved - std::min(reserved, read(QFERRY_GPU(MemPoolAttrUsedMemCurrent)));
}

void VendorPool::trim() { check(QFERRY_GPU(MemPoolTrimTo)(native(), 0), "trimming the pool"); }

void VendorPool::open_to(int peer) {
  const vendor::DeviceScope scope{ordinal_};
  QFERRY_GPU(MemAccessDesc) access{};
  access.location.type = QFERRY_GPU(MemLocationTypeDevice);
  access.location.id = peer;
  access.flags = QFERRY_GPU(MemAccessFlagsProtReadWrite);
  succeeds(QFERRY_GPU(MemPoolSetAccess)(native(), &access, 1));
}

}  // namespace qferry::hal::gpu
