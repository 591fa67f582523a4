#include "backends/gpu/runtime/event.hpp"

#include <algorithm>
#include <thread>

#include "backends/gpu/runtime/stream.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr std::size_t event_words_per_chunk = 4096;
constexpr std::chrono::microseconds time_between_checks{100'000};
/// From here on a short sleep adds little to a wait, and frees the core.
constexpr std::chrono::microseconds longest_word_spin{4'000};

bool is_settled(EventPool::Entry entry) {
  return entry.word == nullptr || std::atomic_ref{*entry.word} != 0;
}

/// A device that has failed raises no more words, and says so to any call.
void require_alive() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(QFERRY_GPU(MemGetInfo)(&free, &total), "running queued work");
}

}  // namespace

EventPool::Entry EventPool::take() {
  const std::lock_guard lock{mutex_};
  // A late write to a word would pass for the end of its next event.
  if (const auto found = std::find_if(free_.rbegin(), free_.rend(), is_settled);
      found != free_.rend()) {
    const Entry entry = std::exchange(*found, free_.back());
    free_.pop_back();
    return entry;
  }
  if (free_.capacity() <= made_) free_.reserve(2 * made_ + 64);  // so that give_back cannot throw
  Entry entry;
  if (vendor::polls_words) {
    if (made_ % event_words_per_chunk == 0) {
      words_ = static_cast<std::uint32_t*>(device_.allocate_permanent(
          event_words_per_chunk * sizeof(std::uint32_t), Placement::pinned));
    }
    entry.word = words_ + made_ % event_words_per_chunk;
    *entry.word = 1;
  }
  check(QFERRY_GPU(EventCreateWithFlags)(&entry.event, QFERRY_GPU(EventDisableTiming)),
        "creating an event");
  ++made_;
  return entry;
}

void EventPool::give_back(Entry entry) noexcept {
  const std::lock_guard lock{mutex_};
  free_.push_back(entry);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes what the event stands for
void GpuEvent::record(NativeStream stream) {
  check(QFERRY_GPU(EventRecord)(entry_.event, stream), "recording an event");
  if constexpr (vendor::polls_words) {
    std::atomic_ref{* entry_.word} = 0;
    vendor::raise(stream, entry_.word);
  }
}

bool GpuEvent::look() const {
  return vendor::polls_words ? is_settled(entry_) : has_ended(QFERRY_GPU(EventQuery)(entry_.event));
}

bool GpuEvent::is_done() {
  const vendor::DeviceScope scope{ordinal_};
  const OutsideCapture outside;
  return look();
}

void GpuEvent::sync() {
  if (was_awaited_) return;  // a small call would feel even a wait that returns at once
  if (vendor::polls_words) {
    while (!sync_for(time_between_checks)) continue;
    return;
  }
  const vendor::DeviceScope scope{ordinal_};
  const OutsideCapture outside;
  check(QFERRY_GPU(EventSynchronize)(entry_.event), "running queued work");
}

bool GpuEvent::sync_for(std::chrono::microseconds patience) {
  const vendor::DeviceScope scope{ordinal_};
  const OutsideCapture outside;
  const auto start = std::chrono::steady_clock::now();
  while (!look()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited >= patience) {
      if (vendor::polls_words) require_alive();
      return false;
    }
    if (!vendor::polls_words) continue;
    // The stream may itself be waiting for a thread that needs this core.
    waited > longest_word_spin ? std::this_thread::sleep_for(waited / 64)
                               : std::this_thread::yield();
  }
  was_awaited_ = true;
  return true;
}

}  // namespace qferry::hal::gpu
