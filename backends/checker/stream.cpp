#include "backends/checker/stream.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/renewed_mutex.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::hal::checker {
namespace {

char per_thread_sentinel = 0;

/// A handle is the address of a slot, and like a driver we reuse the free ones. Guarded by the
/// World's mutex.
std::deque<std::shared_ptr<Line>>& handle_slots() {
  static auto* const slots = new std::deque<std::shared_ptr<Line>>;
  return *slots;
}

std::shared_ptr<Line> line_at(void* handle) {
  const auto world = World::lock();
  for (const std::shared_ptr<Line>& slot : handle_slots()) {
    if (&slot == handle) return slot;
  }
  return nullptr;
}

class CheckerEvent final : public Event {
 public:
  explicit CheckerEvent(Clock end) : clock{std::move(end)} {}

  /// Core's polling must not order by luck what it has failed to order by a wait.
  bool is_done() override {
    const auto world = World::lock();
    return std::all_of(clock.points().begin(), clock.points().end(),
                       [](const Point& point) { return point.is_settled(); });
  }

  /// The first question finds unsettled work still running, however fast it is.
  bool poll() override {
    if (is_done()) return true;
    const auto world = World::lock();
    if (!std::exchange(asked_, true)) return false;
    clock.release();
    for (const auto& [line, position] : clock.points()) {
      if (!line->queue->has_reached(position)) return false;
    }
    clock.settle();
    return true;
  }

  void sync() override { World::sync(clock); }

  const Clock clock;

 private:
  bool asked_ = false;
};

}  // namespace

/// Destroys its stream.
class OwnedLine {
 public:
  OwnedLine(int device, const char* kind) {
    const auto world = World::lock();
    auto& slots = handle_slots();
    const auto free = std::find(slots.begin(), slots.end(), nullptr);
    slot = free != slots.end() ? &*free : &slots.emplace_back();
    line = *slot = world->open_line(device, kind);
  }
  OwnedLine(const OwnedLine&) = delete;
  OwnedLine& operator=(const OwnedLine&) = delete;
  ~OwnedLine() {
    try {
      const auto world = World::lock();
      slot->reset();
      world->close_line(line);
    } catch (const std::exception&) {
      // In a forked child, where the stream's thread is gone anyway.
    }
  }

  std::shared_ptr<Line>* slot;
  std::shared_ptr<Line> line;
};

CheckerStream::CheckerStream(int device, StreamKind kind, void* handle) : device_{device} {
  switch (kind) {
    case StreamKind::owned:
      owned_ = std::make_shared<OwnedLine>(device, "stream");
      handle_ = owned_->slot;
      line_ = owned_->line;
      break;
    case StreamKind::borrowed:
      handle_ = handle;
      line_ = line_at(handle);
      break;
    case StreamKind::legacy_default: {
      const auto world = World::lock();
      static auto& legacy = *new std::array<std::shared_ptr<Line>, device_count>;
      if (!legacy.at(device)) legacy.at(device) = world->open_line(device, "default stream");
      line_ = legacy.at(device);
      break;
    }
    case StreamKind::per_thread_default: handle_ = &per_thread_sentinel; break;
  }
}

StreamKind CheckerStream::kind_of_handle(int device, void* handle) {
  if (handle == nullptr) return StreamKind::legacy_default;
  if (handle == &per_thread_sentinel) return StreamKind::per_thread_default;
  const std::shared_ptr<Line> line = line_at(handle);
  if (!line || line->device != device) {
    throw InvalidArgument{detail::concat("the stream ", handle, " is not of ", device_name(device),
                                         "; it belongs to another device, or was destroyed")};
  }
  return StreamKind::borrowed;
}

const OwnedLine& CheckerStream::of_this_thread() const {
  thread_local std::array<std::optional<OwnedLine>, device_count> lines;
  std::optional<OwnedLine>& own = lines.at(device_);
  return own ? *own : own.emplace(device_, "per-thread stream");
}

std::shared_ptr<Line> CheckerStream::line() const { return line_ ? line_ : of_this_thread().line; }

void* CheckerStream::covering_handle() { return of_this_thread().slot; }

std::shared_ptr<Event> CheckerStream::record() {
  const std::shared_ptr<Line> own = line();
  const auto world = World::lock();
  return std::make_shared<CheckerEvent>(end_of(own));
}

void CheckerStream::wait(const std::shared_ptr<Event>& event) {
  const auto* ours = dynamic_cast<const CheckerEvent*>(event.get());
  if (ours == nullptr) {  // blocks the host, as on a GPU
    event->sync();
    return World::sync({});
  }
  const std::shared_ptr<Line> own = line();
  World::lock()->submit_wait(own, ours->clock);
}

void CheckerStream::open_access(const Region& memory, bool writes) {
  submit(*this, {"access", {{memory, writes}}, [] {}});
  World::run(static_cast<CheckerEvent&>(*record()).clock);
}

std::shared_ptr<Event> end_of_all_streams(int device) {
  return std::make_shared<CheckerEvent>(World::lock()->end_of_device(device));
}

void submit(Stream& stream, Operation operation) {
  static const unsigned first_depth = detail::fork_depth();
  if (detail::fork_depth() != first_depth) {
    throw DeviceError{"like a GPU, the checker does not survive fork(); use the cpu device"};
  }
  const std::shared_ptr<Line> line = line_of(stream);
  World::lock()->submit(line, std::move(operation));
}

}  // namespace qferry::hal::checker
