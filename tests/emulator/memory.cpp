// The runtime's plain allocations and its copies. Each block is one of the host's heap, of exactly
// its size, so that AddressSanitizer sees an index past its end and a use after its free.
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "tests/emulator/machine.hpp"

namespace emulator {
namespace {

/// A larger block is left untouched, since a test may take it only to fill the device.
constexpr std::size_t max_poisoned_bytes = std::size_t{64} << 20;

Error allocate(void** block, std::size_t bytes, Kind kind) {
  Call call;
  if (call.spoils_captures()) return Call::answer(EMULATED(ErrorStreamCaptureUnsupported));
  ++probes().creations;
  std::size_t& used = call.machine.used_bytes.at(Call::device());
  const std::size_t taken = kind == Kind::device ? bytes : 0;
  if (taken > device_bytes - used) trim_pools(call);
  *block = taken <= device_bytes - used ? new_memory(call, bytes, kind) : nullptr;
  if (*block != nullptr) used += taken;
  return Call::answer(*block != nullptr ? success : EMULATED(ErrorMemoryAllocation));
}

/// Null for pageable memory.
const Block* block_around(Call& call, const void* start, std::size_t bytes) {
  const Block* block = call.find(start);
  if (block != nullptr && static_cast<const char*>(start) + bytes > block->start + block->bytes)
    fail("a copy runs past its allocation");
  return block;
}

void require_reachable(const Block* block) {
  if (block != nullptr && block->kind == Kind::device) Call::require_current(block->device);
}

}  // namespace

char* new_memory(Call& call, std::size_t bytes, Kind kind, Pool* pool) {
  void* memory = nullptr;
  if (kind == Kind::managed) {  // which may be larger than any memory
    memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
  } else if (bytes > 4 * device_bytes || posix_memalign(&memory, 256, bytes) != 0) {
    return nullptr;
  }
  if (bytes <= max_poisoned_bytes) std::memset(memory, 0xff, bytes);
  auto* start = static_cast<char*>(memory);
  call.machine.blocks[start] = {start, bytes, kind, Call::device(), pool};
  return start;
}

Error allocate_pinned(void** block, std::size_t bytes) {
  return allocate(block, bytes, Kind::pinned);
}

// NOLINTBEGIN(readability-identifier-naming)
inline namespace calls {

Error EMULATED(MemGetInfo)(std::size_t* free, std::size_t* total) {
  const Call call;
  *total = device_bytes;
  *free = device_bytes - call.machine.used_bytes.at(Call::device());
  return Call::answer();
}

Error EMULATED(Malloc)(void** block, std::size_t bytes) {
  return allocate(block, bytes, Kind::device);
}

Error EMULATED(MallocManaged)(void** block, std::size_t bytes, unsigned /*flags*/) {
  return allocate(block, bytes, Kind::managed);
}

Error EMULATED(Free)(void* block) {
  Call call;
  if (call.spoils_captures()) return Call::answer(EMULATED(ErrorStreamCaptureUnsupported));
  call.note(Call::device(), "sync the device");
  call.await(call.mark_device());
  if (call.find(block) == nullptr || call.find(block)->start != block) fail("a free of no block");
  const Block freed = call.machine.blocks.extract(static_cast<char*>(block)).mapped();
  if (freed.pool != nullptr) {
    free_to_pool(call, freed, call.queue_of(nullptr));
    return Call::answer();
  }
  if (freed.kind == Kind::device) call.machine.used_bytes.at(freed.device) -= freed.bytes;
  freed.kind == Kind::managed ? void(munmap(block, freed.bytes)) : std::free(block);
  return Call::answer();
}

Error EMULATED(HostRegister)(void* memory, std::size_t bytes, unsigned /*flags*/) {
  auto* start = static_cast<char*>(memory);
  Call{}.machine.blocks[start] = {start, bytes, Kind::registered, Call::device()};
  return Call::answer();
}

Error EMULATED(HostUnregister)(void* memory) {
  Call{}.machine.blocks.erase(static_cast<char*>(memory));
  return Call::answer();
}

Error EMULATED(MemsetAsync)(void* target, int value, std::size_t bytes, Queue* stream) {
  Call call;
  require_reachable(block_around(call, target, bytes));
  call.enqueue_once(call.own_queue(stream), "fill", [=] { std::memset(target, value, bytes); });
  return Call::answer();
}

Error EMULATED(MemcpyAsync)(void* target, const void* source, std::size_t bytes, unsigned /*kind*/,
                            Queue* stream) {
  Call call;
  Queue& queue = call.own_queue(stream);
  const Block* to = block_around(call, target, bytes);
  const Block* from = block_around(call, source, bytes);
  require_reachable(to);
  require_reachable(from);
  call.enqueue_once(queue, "copy", [=] { std::memcpy(target, source, bytes); });
  if (to == nullptr || from == nullptr) call.await(call.mark(queue));  // as a driver may
  return Call::answer();
}

Error EMULATED(DeviceCanAccessPeer)(int* can, int device, int peer) {
  *can = device != peer ? 1 : 0;
  return Call::answer();
}

Error EMULATED(DeviceEnablePeerAccess)(int peer, unsigned /*flags*/) {
  const Call call;
  if (peer == Call::device()) return Call::answer(EMULATED(ErrorInvalidDevice));
  const bool had_it = std::exchange(call.machine.reaches_peer.at(Call::device()), true);
  return Call::answer(had_it ? EMULATED(ErrorPeerAccessAlreadyEnabled) : success);
}

Error EMULATED(MemcpyPeerAsync)(void* target, int target_device, const void* source,
                                int source_device, std::size_t bytes, Queue* stream) {
  Call call;
  Queue& queue = call.own_queue(stream);
  bool is_direct = true;
  for (const auto& [start, device] :
       {std::pair<const void*, int>{target, target_device}, {source, source_device}}) {
    const Block* block = block_around(call, start, bytes);
    if (block != nullptr && block->kind == Kind::managed) continue;
    if (block == nullptr || block->device != device) fail("a peer copy names the wrong devices");
    if (device == queue.device) continue;
    is_direct &= block->pool != nullptr ? is_open_to_peer(*block->pool)
                                        : call.machine.reaches_peer.at(queue.device);
  }
  if (probes().fails_peer_copies) return Call::answer(EMULATED(ErrorUnknown));
  call.enqueue_once(queue, is_direct ? "peer copy" : "peer copy through the host",
                    [=] { std::memcpy(target, source, bytes); });
  return Call::answer();
}

}  // namespace calls
// NOLINTEND(readability-identifier-naming)
}  // namespace emulator
