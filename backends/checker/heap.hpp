#pragma once

#include <array>
#include <map>
#include <optional>

#include "backends/checker/world.hpp"
#include "core/hal/device.hpp"

namespace qferry::hal::checker {

/// The memory of all the checker's devices. A freed block is poisoned, and is the first to be
/// handed out again on its stream. Each call takes the World's lock.
class Heap {
 public:
  struct Found {
    MemoryKind kind = MemoryKind::pageable;
    Extent extent = Extent::unknown;
    int device = -1;
  };

  explicit Heap(std::size_t device_bytes) : device_bytes_{device_bytes} {}

  /// Null if it does not fit.
  [[nodiscard]] void* allocate(const std::shared_ptr<Line>& line, std::size_t bytes);
  void deallocate(const std::shared_ptr<Line>& line, void* block);
  /// Frees the idle blocks that no work can touch any more.
  void trim();

  /// Of pinned or managed memory, which is no device's own.
  [[nodiscard]] void* allocate_plain(std::size_t bytes, MemoryKind kind);
  void free_plain(void* block);

  [[nodiscard]] Found find(const void* pointer, std::size_t bytes) const;
  [[nodiscard]] std::size_t free_bytes(int device) const;
  [[nodiscard]] std::size_t idle_bytes(int device) const;

 private:
  struct Live {
    std::size_t bytes;
    int device;
    MemoryKind kind = MemoryKind::device;
  };
  struct Idle {
    void* block;
    Point freed;
  };

  void* reuse(const std::shared_ptr<Line>& line, std::size_t bytes);
  void trim(const World::Locked& world);

  std::size_t device_bytes_;
  std::map<const std::byte*, Live> live_;
  std::multimap<std::size_t, Idle> idle_;  // by size, and then by age
  std::array<std::size_t, device_count> live_bytes_{};
  std::array<std::size_t, device_count> idle_bytes_{};
};

}  // namespace qferry::hal::checker
