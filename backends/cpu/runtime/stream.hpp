#pragma once

#include <functional>
#include <memory>

#include "core/hal/device.hpp"

namespace qferry::hal::cpu {

class Worker;

/// Runs its tasks in order on a thread of its own.
class CpuStream final : public Stream {
 public:
  explicit CpuStream(StreamKind kind);

  void enqueue(std::function<void()> task);

  [[nodiscard]] void* native_handle() const override { return nullptr; }
  [[nodiscard]] std::uint64_t identity() override;
  [[nodiscard]] bool is_capturing() override { return false; }
  [[nodiscard]] std::shared_ptr<Event> record() override;
  void wait(const std::shared_ptr<Event>& event) override;
  void sync() override { record()->sync(); }
  /// The user cannot queue work here, so the calling thread takes the stream's place.
  void open_access(const Region& /*memory*/, bool /*writes*/) override { sync(); }

 private:
  Worker& worker();

  std::shared_ptr<Worker> worker_;  // null for the per-thread default stream
};

/// Core gives a device only its own streams.
inline void enqueue(Stream& stream, std::function<void()> task) {
  static_cast<CpuStream&>(stream).enqueue(std::move(task));
}

}  // namespace qferry::hal::cpu
