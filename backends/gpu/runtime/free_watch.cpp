#include "backends/gpu/runtime/free_watch.hpp"

#include <cstdlib>

namespace qferry::hal::gpu {
namespace {

/// Enough for an idle stream, so that an allocation right after the drop finds the memory.
constexpr std::chrono::microseconds idle_stream_time{200};
constexpr std::chrono::milliseconds time_between_looks{1};

bool has_been_waited_for(const std::shared_ptr<Event>& end) {
  try {
    if (!end->is_done()) return false;
    end->sync();  // only a wait, and no query, tells the driver that earlier frees have ended
    return true;
  } catch (const std::exception&) {
    return true;  // a failed device tells whoever waits for it
  }
}

}  // namespace

FreeWatch& FreeWatch::get() {
  static auto* const only = new FreeWatch;
  return *only;
}

void FreeWatch::watch(Stream& stream) {
  std::shared_ptr<Event> end = stream.record();
  const auto deadline = std::chrono::steady_clock::now() + idle_stream_time;
  while (std::chrono::steady_clock::now() < deadline) {
    if (has_been_waited_for(end)) return;
  }
  const std::lock_guard lock{mutex_};
  if (is_stopping_) return;
  if (!thread_.joinable()) {
    thread_ = std::thread{[this] { serve(); }};
    // Handlers run in reverse, so the thread ends before the vendor's runtime does.
    static_cast<void>(std::atexit([] { get().stop(); }));
  }
  pending_.push_back(std::move(end));
  changed_.notify_one();
}

void FreeWatch::serve() {
  std::unique_lock lock{mutex_};
  while (!is_stopping_) {
    std::erase_if(pending_, has_been_waited_for);
    pending_.empty() ? changed_.wait(lock) : void(changed_.wait_for(lock, time_between_looks));
  }
}

void FreeWatch::stop() {
  if (is_forked()) return;  // the child has no such thread
  {
    const std::lock_guard lock{mutex_};
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

}  // namespace qferry::hal::gpu
