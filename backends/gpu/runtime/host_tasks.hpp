#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <vector>

#include "backends/gpu/runtime/stream.hpp"

namespace qferry::hal::gpu {

/// Runs tasks on a thread of ours, in the order of their streams. The stream raises a word of
/// pinned memory and waits until the thread has raised it again. The vendor's host functions would
/// do the same, but they share one thread with the program's own, which may block.
/// The thread never calls the driver, so no lock of the driver's can hold it up.
class HostTasks {
 public:
  /// Lives, like `device`, until the process ends.
  explicit HostTasks(Device& device) : device_{device} {}

  void enqueue(GpuStream& stream, std::function<void()> work);

 private:
  struct Task {
    std::uint32_t* word;
    std::uint32_t reached;  // the word's value once the stream is there; one more lets it go on
    std::function<void()> work;
  };

  std::uint32_t* take_word();
  [[noreturn]] void serve();

  Device& device_;
  std::once_flag started_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::list<Task> pending_;
  std::vector<std::uint32_t*> free_words_;
  std::size_t words_made_ = 0;
};

}  // namespace qferry::hal::gpu
