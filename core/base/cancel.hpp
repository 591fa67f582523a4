// Stopping the CPU device's work part of the way, as for Ctrl-C.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

namespace qferry::detail {

/// Once it is raised, the kernels and copies queued under it end early and leave their outputs
/// unspecified. Frees and waits still run.
using CancelFlag = std::shared_ptr<std::atomic<bool>>;

/// While it lives, the work that this thread queues or runs is under `flag`, which may be null.
/// While the thread waits for a CPU stream, it calls `poll` now and then, which may raise the flag.
class CancelScope {
 public:
  explicit CancelScope(CancelFlag flag, std::function<void()> poll = {});
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope();

  [[nodiscard]] const CancelFlag& flag() const { return flag_; }
  [[nodiscard]] const std::function<void()>& poll() const { return poll_; }

 private:
  CancelFlag flag_;
  std::function<void()> poll_;
  const CancelScope* outer_;
};

/// Those of this thread's innermost scope, or null.
[[nodiscard]] CancelFlag current_cancel_flag();
[[nodiscard]] const std::function<void()>* current_cancel_poll();

inline constexpr std::chrono::milliseconds cancel_poll_interval{50};

}  // namespace qferry::detail
