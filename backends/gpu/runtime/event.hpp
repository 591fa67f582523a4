#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "backends/gpu/runtime/vendor.hpp"
#include "core/hal/device.hpp"

namespace qferry::hal::gpu {

/// Recycles one device's events: making one costs as much as a launch.
class EventPool {
 public:
  struct Entry {
    NativeEvent event = nullptr;
    /// Pinned, where the vendor `polls_words`. It is 0 while a stream has yet to raise it.
    std::uint32_t* word = nullptr;
  };

  explicit EventPool(Device& device) : device_{device} {}

  /// Under the device's scope.
  [[nodiscard]] Entry take();
  void give_back(Entry entry) noexcept;

 private:
  Device& device_;
  std::mutex mutex_;
  std::vector<Entry> free_;
  std::size_t made_ = 0;
  std::uint32_t* words_ = nullptr;
};

/// Streams wait for the vendor's event. The host asks that too, or else watches a word that the
/// stream raises behind it.
class GpuEvent final : public Event {
 public:
  /// Under the device's scope, as record() is.
  GpuEvent(int ordinal, EventPool& pool) : ordinal_{ordinal}, pool_{pool}, entry_{pool.take()} {}
  GpuEvent(const GpuEvent&) = delete;
  GpuEvent& operator=(const GpuEvent&) = delete;
  // A wait that is already queued keeps the old meaning when the event is recorded again.
  ~GpuEvent() override { pool_.give_back(entry_); }

  [[nodiscard]] NativeEvent native() const { return entry_.event; }
  void record(NativeStream stream);

  bool is_done() override;
  void sync() override;
  /// It spins, as the driver does by default.
  bool sync_for(std::chrono::microseconds patience) override;

 private:
  [[nodiscard]] bool look() const;

  int ordinal_;
  EventPool& pool_;
  EventPool::Entry entry_;
  std::atomic<bool> was_awaited_ = false;
};

}  // namespace qferry::hal::gpu
