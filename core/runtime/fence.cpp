// Every event that core records is in this file.
#include "core/runtime/fence.hpp"

#include <algorithm>

#include "core/runtime/internals.hpp"
#include "core/runtime/trace.hpp"

namespace qferry {

using detail::Fence;

Event Stream::record() const {
  detail::refuse_capture(*this, "recording an event");
  return Fence::mark(*this);
}

void Stream::wait(const Event& event) const {
  detail::refuse_capture(*this, "waiting for an event");
  Fence::order(*this, event, detail::Wait::callers_event);
}

bool Event::is_done() const { return state_->poll(); }

void Event::sync() const {
  const detail::Trace trace{"qferry::wait"};
  state_->sync();
  detail::state_of(device_).retirement.collect();
}

namespace detail {

std::uint64_t thread_number() {
  thread_local const std::uint64_t number = new_queue_id();
  return number;
}

const Stream* OpenAccess::stream_here() const {
  if (stream.kind() != StreamKind::per_thread_default || thread == thread_number()) return &stream;
  return stream_elsewhere ? &*stream_elsewhere : nullptr;
}

Event Fence::mark(const Stream& stream) {
  return Internals::make<Event>(stream.device(), backend_of(stream).record());
}

std::optional<Event> Fence::mark_all(Device device) {
  auto all = backend_of(device).record_all();
  return all ? std::optional{Internals::make<Event>(device, std::move(all))} : std::nullopt;
}

Fence::Fence(const Stream& stream) : stream_{stream}, captured_{backend_of(stream).is_capturing()} {
  if (!captured_) state_of(stream.device()).retirement.collect_if_due();
}

Fence::~Fence() {
  try {
    if (!closed_) close();
  } catch (const std::exception&) {
    // Only a failed device gets here, and it runs no more work.
  }
}

void Fence::join(const Stream& home, std::shared_ptr<const void> memory) {
  if (captured_ || home == stream_) return;
  if (std::find(homes_.begin(), homes_.end(), home) == homes_.end()) {
    order(stream_, home.record(), Wait::work_after_home);
    homes_.push_back(home);
  }
  joined_.push_back(std::move(memory));
}

void Fence::await_allocation(const Stream& home, std::shared_ptr<const void> memory) {
  std::erase(homes_, home);
  join(home, std::move(memory));
}

void Fence::interrupt(const std::shared_ptr<const OpenAccess>& access) {
  if (const Stream* stream = access->stream_here()) join(*stream, nullptr);
  if (access->thread == thread_number()) interrupted_.push_back(access);
}

void Fence::follow(std::shared_ptr<UseLog> uses, Wait why) {
  if (captured_) return;
  std::vector<Event> awaited = uses->pending();
  for (const Event& end : awaited) order(stream_, end, why);
  followed_.push_back({std::move(uses), std::move(awaited)});
}

void Fence::hold(std::shared_ptr<const void> owner) {
  holds_large_ = true;
  hold_small(std::move(owner));
}

void Fence::hold_small(std::shared_ptr<const void> owner) { held_.push_back(std::move(owner)); }

void Fence::fork(const Stream& side) {
  sides_.push_back(side);
  order(side, mark(stream_), Wait::side_after_stream);
}

void Fence::block_at_close(std::optional<Event> last_use) {
  blocks_ = true;
  blocks_until_ = std::move(last_use);
}

std::optional<Event> Fence::close() {
  closed_ = true;
  if (captured_) return std::nullopt;
  for (const Stream& side : sides_) order(stream_, mark(side), Wait::stream_after_side);
  Event end = retire_held();
  for (const Followed& followed : followed_) followed.uses->replace(followed.awaited, end);
  followed_.clear();  // before anything blocks: a staging lane is ours alone while we hold its log
  for (const Stream& home : homes_) order(home, end, Wait::home_after_work);
  joined_.clear();
  if (blocks_) blocks_until_.value_or(end).sync();
  for (const auto& interrupted : interrupted_) {
    if (const auto access = interrupted.lock()) {
      backend_of(access->stream).open_access(access->memory, access->writes);
    }
  }
  return end;
}

Event Fence::retire_held() {
  const std::lock_guard in_order{Internals::state(stream_)->retiring};
  Event end = mark(stream_);
  if (!held_.empty()) {
    state_of(stream_.device())
        .retirement.hold_until(Internals::state(end), queue_id(stream_), std::move(held_),
                               holds_large_);
  }
  return end;
}

}  // namespace detail
}  // namespace qferry
