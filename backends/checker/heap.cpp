#include "backends/checker/heap.hpp"

#include <cstring>

#include "core/base/host_memory.hpp"

namespace qferry::hal::checker {
namespace {

constexpr int poison = 0xff;  // NaN in every floating-point type
constexpr std::size_t max_idle_bytes = std::size_t{512} << 20;

Operation poisoning(const char* name, void* block, std::size_t bytes) {
  return {
      name, {{Region::of_bytes(block, bytes), true}}, [=] { std::memset(block, poison, bytes); }};
}

}  // namespace

void* Heap::reuse(const std::shared_ptr<Line>& line, std::size_t bytes) {
  const auto [oldest, end] = idle_.equal_range(bytes);
  for (auto entry = end; entry != oldest;) {
    const auto& [block, freed] = (--entry)->second;
    if (freed.line != line && (freed.line->device != line->device || !freed.is_settled())) continue;
    void* found = block;
    idle_bytes_.at(line->device) -= bytes;
    idle_.erase(entry);
    return found;
  }
  return nullptr;
}

void* Heap::allocate(const std::shared_ptr<Line>& line, std::size_t bytes) {
  const auto world = World::lock();
  const int device = line->device;
  void* block = reuse(line, bytes);
  if (block == nullptr) {
    if (idle_bytes_.at(device) > max_idle_bytes) trim(world);
    if (live_bytes_.at(device) + idle_bytes_.at(device) + bytes >= device_bytes_) return nullptr;
    block = detail::try_allocate_host(bytes);
    if (block == nullptr) return nullptr;
  }
  live_.insert({static_cast<std::byte*>(block), {bytes, device}});
  live_bytes_.at(device) += bytes;
  world->submit_anyway(line, poisoning("allocation", block, bytes));
  return block;
}

void Heap::deallocate(const std::shared_ptr<Line>& line, void* block) {
  const auto world = World::lock();
  const auto [bytes, device, kind] = live_.at(static_cast<std::byte*>(block));
  live_.erase(static_cast<std::byte*>(block));
  live_bytes_.at(device) -= bytes;
  const std::uint64_t reports = world->counts().reports;
  const Point freed = world->submit_anyway(line, poisoning("free", block, bytes));
  // Unordered work may still use the block. It has been reported, and must not crash as well.
  if (world->counts().reports != reports) {
    static auto& abandoned = *new std::vector<void*>;
    abandoned.push_back(block);
    return;
  }
  idle_.insert({bytes, {block, freed}});
  idle_bytes_.at(freed.line->device) += bytes;
}

void Heap::trim() { trim(World::lock()); }

void Heap::trim(const World::Locked& world) {
  std::erase_if(idle_, [&](const auto& entry) {
    const auto& [block, freed] = entry.second;
    if (!freed.line->queue->has_reached(freed.position)) return false;
    world->forget(Region::of_bytes(block, entry.first));
    idle_bytes_.at(freed.line->device) -= entry.first;
    detail::free_host(block);
    return true;
  });
}

void* Heap::allocate_plain(std::size_t bytes, MemoryKind kind) {
  void* block = detail::try_allocate_host(bytes);
  if (block == nullptr) return nullptr;
  std::memset(block, poison, bytes);
  const auto world = World::lock();
  live_.insert({static_cast<std::byte*>(block), {bytes, -1, kind}});
  return block;
}

void Heap::free_plain(void* block) {
  const auto world = World::lock();
  const Live live = live_.at(static_cast<std::byte*>(block));
  const std::uint64_t reports = world->counts().reports;
  world->note_host_use(
      live.kind == MemoryKind::pinned ? "free of pinned memory" : "free of managed memory",
      {Region::of_bytes(block, live.bytes), true});
  if (world->counts().reports != reports) return;
  live_.erase(static_cast<std::byte*>(block));
  detail::free_host(block);
}

Heap::Found Heap::find(const void* pointer, std::size_t bytes) const {
  const auto world = World::lock();
  auto entry = live_.upper_bound(static_cast<const std::byte*>(pointer));
  if (entry == live_.begin()) return {};
  const auto& [begin, block] = *--entry;
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(begin);
  if (offset >= block.bytes) return {};
  return {block.kind, bytes <= block.bytes - offset ? Extent::inside : Extent::outside,
          block.device};
}

std::size_t Heap::free_bytes(int device) const {
  const auto world = World::lock();
  return device_bytes_ - live_bytes_.at(device) - idle_bytes_.at(device);
}

std::size_t Heap::idle_bytes(int device) const {
  const auto world = World::lock();
  return idle_bytes_.at(device);
}

}  // namespace qferry::hal::checker
