#include "qferry/stream.hpp"

#include <atomic>
#include <vector>

#include "core/base/text.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/trace.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace {

auto make_state(Device device, StreamKind kind, void* handle = nullptr,
                std::shared_ptr<const void> keep_alive = nullptr) {
  return std::make_shared<detail::StreamState>(device, kind, handle, std::move(keep_alive));
}

}  // namespace

detail::StreamState::StreamState(Device owner, StreamKind stream_kind, void* handle,
                                 std::shared_ptr<const void> handle_owner)
    : device{owner},
      kind{stream_kind},
      keep_alive{std::move(handle_owner)},
      backend{backend_of(owner).open_stream(stream_kind, handle)},
      serial{new_queue_id()} {}

Stream::Stream(Device device) : state_{make_state(device, StreamKind::owned)} {}

Stream Stream::legacy_default(Device device) {
  return Stream{make_state(device, StreamKind::legacy_default)};
}

Stream Stream::per_thread_default(Device device) {
  return Stream{make_state(device, StreamKind::per_thread_default)};
}

Stream Stream::borrow(Device device, void* handle, std::shared_ptr<const void> keep_alive) {
  const StreamKind kind = detail::backend_of(device).kind_of_handle(handle);
  return Stream{make_state(device, kind, handle, std::move(keep_alive))};
}

Device Stream::device() const { return state_->device; }
StreamKind Stream::kind() const { return state_->kind; }
void* Stream::native_handle() const { return state_->backend->native_handle(); }

void Stream::sync() const {
  const detail::Trace trace{"qferry::wait"};
  detail::refuse_capture(*this, "waiting for the stream");
  state_->backend->sync();
  detail::state_of(device()).retirement.collect();
}

Stream detail::nameable_stream(const Stream& stream) {
  if (stream.kind() != StreamKind::per_thread_default) return stream;
  thread_local std::vector<Stream> stand_ins;
  for (const Stream& stand_in : stand_ins) {
    if (stand_in.device() == stream.device()) return stand_in;
  }
  return stand_ins.emplace_back(stream.device());
}

std::uint64_t detail::new_queue_id() {
  static std::atomic<std::uint64_t> latest{0};
  return ++latest;
}

std::uint64_t detail::queue_id(const Stream& stream) {
  return stream.kind() == StreamKind::per_thread_default ? new_queue_id()
                                                         : Internals::state(stream)->serial;
}

void detail::refuse_capture(const Stream& stream, const char* action) {
  if (backend_of(stream).is_capturing()) {
    throw InvalidArgument{
        concat(action, " cannot be captured in a graph; capture only an ",
               "encode from device memory into your own, and do not wait for it")};
  }
}

}  // namespace qferry
