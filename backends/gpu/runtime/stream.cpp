#include "backends/gpu/runtime/stream.hpp"

#include <exception>

namespace qferry::hal::gpu {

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
  event->record(native_);
  return event;
}

void GpuStream::wait(const std::shared_ptr<Event>& event) {
  const auto* gpu_event = dynamic_cast<const GpuEvent*>(event.get());
  // Waiting in a host function instead would stall the driver's one callback thread.
  if (gpu_event == nullptr) return event->sync();
  const vendor::DeviceScope scope{ordinal_};
  // The wait, too, looks at the event's stream. That is gone only once its events have ended.
  if (vendor::polls_words && event->is_done()) return;
  const NativeError result = QFERRY_GPU(StreamWaitEvent)(native_, gpu_event->native(), 0);
  // It is refused while that stream captures.
  if (vendor::polls_words && !succeeds(result)) return event->sync();
  check(result, "waiting for an event");
}

void GpuStream::sync() {
  const vendor::DeviceScope scope{ordinal_};
  const OutsideCapture outside;
  check(QFERRY_GPU(StreamSynchronize)(native_), "running queued work");
}

}  // namespace qferry::hal::gpu
