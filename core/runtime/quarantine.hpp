#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "qferry/memory_resource.hpp"

namespace qferry::detail {

/// Memory that another library has let go of, and may still read on streams that we do not know.
/// Reuse must wait for every stream. That would hold each up for all, and spoil any graph capture,
/// so blocks gather here and are released many at a time.
class Quarantine {
 public:
  explicit Quarantine(Device device) : device_{device} {}

  /// A block that `resource` gave for `home`.
  void add_block(const Stream& home, std::shared_ptr<MemoryResource> resource, void* block,
                 std::size_t bytes);
  /// Someone else's memory, which lives as long as its `owner`.
  void add_owner(const Stream& home, std::shared_ptr<const void> owner, std::size_t bytes);

  /// Before an allocation on `stream`, which can then reuse the blocks.
  void release_if_due(const Stream& stream);
  /// Frees all, behind the work that any stream has now, unless a graph may be being captured.
  void release(const Stream& stream);

  [[nodiscard]] bool holds_any() const { return count_ != 0; }
  /// Those of qferry's own pool.
  [[nodiscard]] std::size_t pool_bytes() const { return pool_bytes_; }

 private:
  struct Entry {
    std::size_t bytes;
    void* block = nullptr;
    std::shared_ptr<MemoryResource> resource = nullptr;
    /// Unset for our own pool, which takes a block back on any stream: its home may be gone by
    /// then.
    std::optional<Stream> home = std::nullopt;
    std::shared_ptr<const void> owner = nullptr;
  };

  void add(const Stream& home, Entry entry);
  [[nodiscard]] std::vector<Entry> take_all();
  void tally(const Entry& entry, bool is_added);

  Device device_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::atomic<std::size_t> count_ = 0;
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<std::size_t> pool_bytes_ = 0;
};

}  // namespace qferry::detail
