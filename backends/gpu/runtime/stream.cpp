#include "backends/gpu/runtime/stream.hpp"

#include <atomic>
#include <exception>

namespace qferry::hal::gpu {
namespace {

class GpuEvent final : public Event {
 public:
  GpuEvent(int ordinal, EventPool& pool) : ordinal_{ordinal}, pool_{pool}, native_{pool.take()} {}
  GpuEvent(const GpuEvent&) = delete;
  GpuEvent& operator=(const GpuEvent&) = delete;
  // A wait that is already queued keeps the old meaning when the event is recorded again.
  ~GpuEvent() override { pool_.give_back(native_); }

  [[nodiscard]] NativeEvent native() const { return native_; }

  bool is_done() override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    return has_ended(QFERRY_GPU(EventQuery)(native_));
  }

  void sync() override {
    if (was_awaited_) return;  // a small call would feel even a wait that returns at once
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    check(QFERRY_GPU(EventSynchronize)(native_), "running queued work");
  }

  /// It spins, as the driver does by default.
  bool sync_for(std::chrono::microseconds patience) override {
    const vendor::DeviceScope scope{ordinal_};
    const OutsideCapture outside;
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!has_ended(QFERRY_GPU(EventQuery)(native_))) {
      if (std::chrono::steady_clock::now() >= deadline) return false;
    }
    was_awaited_ = true;
    return true;
  }

 private:
  int ordinal_;
  EventPool& pool_;
  NativeEvent native_;
  std::atomic<bool> was_awaited_ = false;
};

}  // namespace

std::shared_ptr<Event> record_all_streams(int ordinal, EventPool& events) {
  const vendor::DeviceScope scope{ordinal};
  auto event = std::make_shared<GpuEvent>(ordinal, events);
  if (vendor::record_all(ordinal, event->native())) return event;
  check(QFERRY_GPU(DeviceSynchronize)(), "running queued work");
  return nullptr;
}

NativeEvent EventPool::take() {
  const std::lock_guard lock{mutex_};
  NativeEvent event = nullptr;
  if (free_.empty()) {
    if (free_.capacity() <= made_) free_.reserve(2 * made_ + 64);  // so that give_back cannot throw
    check(QFERRY_GPU(EventCreateWithFlags)(&event, QFERRY_GPU(EventDisableTiming)),
          "creating an event");
    ++made_;
  } else {
    event = free_.back();
    free_.pop_back();
  }
  return event;
}

void EventPool::give_back(NativeEvent event) noexcept {
  const std::lock_guard lock{mutex_};
  free_.push_back(event);
}

GpuStream::GpuStream(int ordinal, EventPool& events, StreamKind kind, void* handle)
    : ordinal_{ordinal}, events_{events}, owned_{kind == StreamKind::owned} {
  switch (kind) {
    case StreamKind::borrowed: native_ = static_cast<NativeStream>(handle); break;
    case StreamKind::legacy_default: native_ = vendor::legacy_stream(); break;
    case StreamKind::per_thread_default: native_ = QFERRY_GPU(StreamPerThread); break;
    case StreamKind::owned: {
      const vendor::DeviceScope scope{ordinal_};
      check(QFERRY_GPU(StreamCreateWithFlags)(&native_, QFERRY_GPU(StreamNonBlocking)),
            "creating a stream");
    }
  }
}

GpuStream::~GpuStream() {
  if (!owned_) return;
  try {
    vendor::destroy_stream(ordinal_, native_);
  } catch (const std::exception&) {
    // At exit the driver may have gone first.
  }
}

std::uint64_t GpuStream::identity() {
  const vendor::DeviceScope scope{ordinal_};
  return vendor::stream_id(native_);
}

bool GpuStream::is_capturing() {
  const vendor::DeviceScope scope{ordinal_};
  auto status = QFERRY_GPU(StreamCaptureStatusNone);
  check(QFERRY_GPU(StreamIsCapturing)(native_, &status), "checking for a graph capture");
  return status != QFERRY_GPU(StreamCaptureStatusNone);
}

std::shared_ptr<Event> GpuStream::record() {
  const vendor::DeviceScope scope{ordinal_};
  auto event = std::make_shared<GpuEvent>(ordinal_, events_);
  check(QFERRY_GPU(EventRecord)(event->native(), native_), "recording an event");
  return event;
}

void GpuStream::wait(const std::shared_ptr<Event>& event) {
  const auto* gpu_event = dynamic_cast<const GpuEvent*>(event.get());
  // Waiting in a host function instead would stall the driver's one callback thread.
  if (gpu_event == nullptr) return event->sync();
  const vendor::DeviceScope scope{ordinal_};
  check(QFERRY_GPU(StreamWaitEvent)(native_, gpu_event->native(), 0), "waiting for an event");
}

void GpuStream::sync() {
  const vendor::DeviceScope scope{ordinal_};
  const OutsideCapture outside;
  check(QFERRY_GPU(StreamSynchronize)(native_), "running queued work");
}

}  // namespace qferry::hal::gpu
