#include "core/runtime/pool_resource.hpp"

#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

void* PoolResource::allocate(std::size_t bytes, const Stream& stream) {
  if (stream.device() != device_) {
    throw InvalidArgument{concat("the pool of ", device_.name(), " cannot allocate on a stream of ",
                                 stream.device().name())};
  }
  hal::Device& pool = backend_of(device_);
  if (bytes <= device_.memory_bytes()) {
    if (void* block = pool.allocate(backend_of(stream), bytes)) return block;
    trim();
    if (void* block = pool.allocate(backend_of(stream), bytes)) return block;
  }
  throw OutOfMemory{device_.name(), bytes, pool.free_bytes()};
}

void PoolResource::deallocate(void* block, std::size_t bytes, const Stream& stream) noexcept {
  try {
    backend_of(device_).deallocate(backend_of(stream), block, bytes);
  } catch (const std::exception&) {
    // The driver has failed or, at exit, gone; the memory goes with it.
  }
}

void PoolResource::trim() {
  state_of(device_).retirement.collect();
  backend_of(device_).trim();
}

}  // namespace qferry::detail
