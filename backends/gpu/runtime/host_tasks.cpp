#include "backends/gpu/runtime/host_tasks.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::hal::gpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t words_per_chunk = 4096;
constexpr std::uint32_t last_count = 1U << 30;  // not every vendor's wait counts round
// Longer than a piece takes on the bus, so that a running transfer never waits for a wake-up.
constexpr Clock::duration longest_spin = std::chrono::milliseconds{1};
constexpr Clock::duration longest_sleep = std::chrono::milliseconds{1};

}  // namespace

std::uint32_t* HostTasks::take_word() {
  std::unique_lock lock{mutex_};
  if (free_words_.empty()) {
    lock.unlock();  // pinning may wait for streams that wait for the thread
    auto* chunk = static_cast<std::uint32_t*>(
        device_.allocate_permanent(words_per_chunk * sizeof(std::uint32_t), Placement::pinned));
    lock.lock();
    free_words_.reserve(words_made_ += words_per_chunk);  // so that serve() cannot throw
    for (std::size_t i = 0; i < words_per_chunk; ++i) free_words_.push_back(chunk + i);
  }
  std::uint32_t* word = free_words_.back();
  free_words_.pop_back();
  return word;
}

void HostTasks::enqueue(GpuStream& stream, std::function<void()> work) {
  try {
    std::call_once(started_, [this] { std::thread{[this] { serve(); }}.detach(); });
  } catch (const std::system_error& error) {
    throw DeviceError{detail::concat("cannot start a thread for transfers: ", error.what())};
  }
  const vendor::DeviceScope scope{stream.ordinal()};
  // A word only counts up, so a stream that has yet to see its last task's end still passes.
  std::uint32_t* word = take_word();
  const std::uint32_t reached = std::atomic_ref{*word} + 1;
  std::unique_lock lock{mutex_};
  pending_.push_back({word, reached, std::move(work)});  // first: the call below may block
  lock.unlock();
  added_.notify_one();
  try {
    vendor::raise_and_wait(stream.native(), word, reached, reached + 1);
  } catch (const std::exception&) {
    lock.lock();
    pending_.remove_if(
        [&](const Task& task) { return task.word == word && task.reached == reached; });
    throw;
  }
}

void HostTasks::serve() {
  std::unique_lock lock{mutex_};
  for (Clock::time_point last_busy = Clock::now();;) {
    const auto due = std::find_if(pending_.begin(), pending_.end(), [](const Task& task) {
      return std::atomic_ref{*task.word} == task.reached;
    });
    if (due != pending_.end()) {
      const Task task = std::move(*due);
      pending_.erase(due);
      lock.unlock();
      task.work();
      std::atomic_ref{* task.word} = task.reached + 1;
      last_busy = Clock::now();
      lock.lock();
      if (task.reached < last_count) free_words_.push_back(task.word);
    } else if (pending_.empty()) {
      added_.wait(lock);
      last_busy = Clock::now();
    } else if (const Clock::duration idle = Clock::now() - last_busy; idle < longest_spin) {
      lock.unlock();
      std::this_thread::yield();
      lock.lock();
    } else if (added_.wait_for(lock, std::min(idle / 16, longest_sleep)) ==
               std::cv_status::no_timeout) {
      last_busy = Clock::now();
    }
  }
}

}  // namespace qferry::hal::gpu
