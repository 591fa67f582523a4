#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "core/base/renewed_mutex.hpp"

namespace qferry::hal::cpu {

/// Tasks that one thread runs in order. A position counts the tasks up to a point.
/// It is shared by a stream, its thread and its events, any of which may go first.
/// In a forked child it goes on with a new thread, unless tasks were left unfinished.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  /// Unique in the process.
  [[nodiscard]] std::uint64_t number() const { return number_; }

  void push(std::function<void()> task);
  [[nodiscard]] std::uint64_t end();
  [[nodiscard]] bool has_reached(std::uint64_t position);
  /// Throws DeviceError if a task has failed.
  void wait_for(std::uint64_t position);
  [[nodiscard]] bool reaches_within(std::uint64_t position, std::chrono::microseconds patience);

 private:
  friend class Worker;
  static std::uint64_t next_number();
  void start();
  void resume_in_child();
  void close();
  void run_until_closed();
  std::unique_lock<std::mutex> checked_lock();

  const std::uint64_t number_ = next_number();
  std::atomic<unsigned> fork_depth_ = detail::fork_depth();
  std::mutex mutex_;
  std::condition_variable pushed_;
  std::condition_variable advanced_;
  std::deque<std::function<void()>> tasks_;
  std::uint64_t queued_ = 0;
  std::uint64_t finished_ = 0;
  bool closed_ = false;
  std::string failure_;  // the first one stays, as on a GPU
};

/// Its thread is detached, so that dropping a stream never waits for the queue to drain.
class Worker {
 public:
  Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { queue->close(); }

  const std::shared_ptr<Queue> queue;
};

}  // namespace qferry::hal::cpu
