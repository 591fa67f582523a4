#pragma once

#include <atomic>
#include <mutex>

namespace qferry::detail {

/// How many forks lie between this process and the first that asked.
[[nodiscard]] unsigned fork_depth();

/// A mutex that a forked child finds unlocked, whichever thread of the parent held it. What it
/// guards must be sound at any instant.
class RenewedMutex {
 public:
  void lock() {
    if (depth_ != fork_depth()) renew();
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  void renew();

  std::mutex mutex_;
  std::atomic<unsigned> depth_ = fork_depth();
};

}  // namespace qferry::detail
