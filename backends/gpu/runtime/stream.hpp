#pragma once

#include <atomic>
#include <memory>

#include "backends/gpu/runtime/event.hpp"
#include "backends/gpu/runtime/vendor.hpp"
#include "core/hal/device.hpp"

namespace qferry::hal::gpu {

class GpuStream final : public Stream {
 public:
  GpuStream(int ordinal, EventPool& events, StreamKind kind, void* handle);
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;
  ~GpuStream() override;

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] NativeStream native() const { return native_; }

  [[nodiscard]] void* native_handle() const override { return native_; }
  [[nodiscard]] std::uint64_t identity() override;
  [[nodiscard]] bool is_capturing() override;
  [[nodiscard]] std::shared_ptr<Event> record() override;
  void wait(const std::shared_ptr<Event>& event) override;
  void sync() override;
  void open_access(const Region& /*memory*/, bool /*writes*/) override {}

  /// Freed on it and not taken again, since the driver was last told of its frees.
  std::atomic<std::size_t> unseen_free_bytes = 0;

 private:
  int ordinal_;
  EventPool& events_;
  bool owned_;
  NativeStream native_ = nullptr;
};

/// Core gives a device only its own streams.
inline GpuStream& as_gpu(Stream& stream) { return static_cast<GpuStream&>(stream); }

/// Lets this thread make calls that a graph capture, on any thread, would otherwise forbid.
class OutsideCapture {
 public:
  OutsideCapture() { exchange(); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { exchange(); }

 private:
  void exchange() { static_cast<void>(QFERRY_GPU(ThreadExchangeStreamCaptureMode)(&mode_)); }

  QFERRY_GPU(StreamCaptureMode) mode_ = QFERRY_GPU(StreamCaptureModeRelaxed);
};

}  // namespace qferry::hal::gpu
