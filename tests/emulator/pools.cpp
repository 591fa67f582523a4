// The runtime's stream-ordered pools. NVIDIA's never reuses an address, so that AddressSanitizer
// sees work that a free has overtaken. AMD's reuses blocks by HIP's own rules, with their faults.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>

#include "tests/emulator/machine.hpp"

namespace emulator {

struct Pool {
  struct Idle {
    Block block;
    Mark freed;
    std::set<const Queue*> safe_streams;
  };

  int device;
  std::size_t used = 0;
  std::size_t reserved = 0;
  bool is_open_to_peer = false;
  std::list<Idle> idle = {};
};

namespace {

std::deque<Pool>& pools() {
  static auto* const all = new std::deque<Pool>;
  return *all;
}

void trim(Call& call, Pool& pool) {
  std::size_t kept = pool.used;
  pool.idle.remove_if([&](const Pool::Idle& each) {
    const bool is_free = each.freed.is_reached();
    is_free ? std::free(each.block.start) : void(kept += each.block.bytes);
    return is_free;
  });
  call.machine.used_bytes.at(pool.device) -= std::exchange(pool.reserved, kept) - kept;
}

/// On a safe stream, any block that is large enough will do.
char* reuse(Call& call, Pool& pool, std::size_t bytes, const Queue& queue) {
  const auto found = std::ranges::find_if(pool.idle, [&](const Pool::Idle& each) {
    const bool is_close = each.block.bytes <= bytes + bytes / 8 && each.freed.is_reached();
    return each.block.bytes >= bytes && (is_close || each.safe_streams.contains(&queue));
  });
  if (found == pool.idle.end()) return nullptr;
  const Block block = call.machine.blocks[found->block.start] = found->block;
  pool.used += block.bytes;
  pool.idle.erase(found);
  return block.start;
}

char* grow(Call& call, Pool& pool, std::size_t bytes) {
  std::size_t& on_device = call.machine.used_bytes.at(pool.device);
  const std::size_t more = is_amd ? bytes : bytes - std::min(bytes, pool.reserved - pool.used);
  if (more > device_bytes - on_device) return nullptr;
  on_device += more;
  pool.reserved += more;
  pool.used += bytes;
  return new_memory(call, bytes, Kind::device, &pool);
}

/// A replay finds nothing of the last one in the graph's own memory.
void spoil_in_graph(Graph& graph, void* block, std::size_t bytes) {
  graph.nodes.emplace_back([=] {
    std::memset(block, 0xff, bytes);
    return Progress::finished;
  });
}

}  // namespace

void trim_pools(Call& call) {
  for (Pool& pool : pools()) {
    if (pool.device == Call::device()) trim(call, pool);
  }
}

void free_to_pool(Call& call, const Block& block, Queue& queue) {
  Call::require_current(block.device);
  block.pool->used -= block.bytes;
  call.enqueue_once(queue, "free", [start = is_amd ? nullptr : block.start] { std::free(start); });
  if (is_amd) block.pool->idle.push_back({block, call.mark(queue), {&queue}});
}

bool is_open_to_peer(const Pool& pool) { return pool.is_open_to_peer; }

void trust_frees(const Queue& recorder, const Queue& waiter) {
  for (Pool& pool : pools()) {
    for (Pool::Idle& each : pool.idle) {
      if (each.safe_streams.contains(&recorder)) each.safe_streams.insert(&waiter);
    }
  }
}

// NOLINTBEGIN(readability-identifier-naming)
inline namespace calls {

Error EMULATED(MemPoolCreate)(Pool** pool, const EMULATED(MemPoolProps) * properties) {
  const Call call;
  if (!settings().has_pools) return Call::answer(EMULATED(ErrorNotSupported));
  Call::require_current(properties->location.id);
  ++probes().creations;
  *pool = &pools().emplace_back(Call::device());
  return Call::answer();
}

Error EMULATED(MemPoolSetAttribute)(Pool* pool, EMULATED(MemPoolAttr) /*which*/, void* /*value*/) {
  Call::require_current(pool->device);
  return Call::answer();
}

Error EMULATED(MemPoolGetAttribute)(Pool* pool, EMULATED(MemPoolAttr) which, void* value) {
  const Call call;
  Call::require_current(pool->device);
  *static_cast<std::uint64_t*>(value) =
      which == EMULATED(MemPoolAttrUsedMemCurrent) ? pool->used : pool->reserved;
  return Call::answer();
}

Error EMULATED(MemPoolSetAccess)(Pool* pool, const EMULATED(MemAccessDesc) * access,
                                 std::size_t /*count*/) {
  const Call call;
  pool->is_open_to_peer |= access->location.id != pool->device;
  return Call::answer();
}

Error EMULATED(MemPoolTrimTo)(Pool* pool, std::size_t /*kept*/) {
  Call call;
  Call::require_current(pool->device);
  trim(call, *pool);
  return Call::answer();
}

Error EMULATED(MallocFromPoolAsync)(void** block, std::size_t bytes, Pool* pool, Queue* stream) {
  Call call;
  Call::require_current(pool->device);
  *block = reuse(call, *pool, bytes, call.own_queue(stream));
  if (*block == nullptr) *block = grow(call, *pool, bytes);
  return Call::answer(*block != nullptr ? success : EMULATED(ErrorMemoryAllocation));
}

Error EMULATED(MallocAsync)(void** block, std::size_t bytes, Queue* stream) {
  if (Call call; Graph* graph = call.own_queue(stream).capture) {
    *block = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
    graph->memory.emplace(*block, std::shared_ptr<void>{*block, [](void* own) { std::free(own); }});
    ++graph->unfreed;
    spoil_in_graph(*graph, *block, bytes);
    return Call::answer();
  }
  Pool* pool = nullptr;
  const EMULATED(MemPoolProps) properties{0, {0, Call::device()}};
  const Error error = EMULATED(MemPoolCreate)(&pool, &properties);
  return error != success ? error : EMULATED(MallocFromPoolAsync)(block, bytes, pool, stream);
}

Error EMULATED(FreeAsync)(void* block, Queue* stream) {
  Call call;
  if (Graph* graph = call.own_queue(stream).capture; graph && graph->memory.contains(block)) {
    --graph->unfreed;
    return Call::answer();
  }
  const auto freed = call.machine.blocks.extract(static_cast<char*>(block));
  if (freed.empty() || freed.mapped().pool == nullptr) fail("a free of no pool's block");
  free_to_pool(call, freed.mapped(), call.own_queue(stream));
  return Call::answer();
}

}  // namespace calls
// NOLINTEND(readability-identifier-naming)
}  // namespace emulator
