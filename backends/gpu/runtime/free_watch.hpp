#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/gpu/runtime/stream.hpp"

namespace qferry::hal::gpu {

/// The driver takes a pool's idle memory for another library's allocation, but only memory whose
/// free the host has waited for. This does that waiting, for large frees, and holds nobody up.
class FreeWatch {
 public:
  /// The one of this process.
  [[nodiscard]] static FreeWatch& get();

  /// For the frees that `stream` has queued so far.
  void watch(Stream& stream);

 private:
  void serve();
  void stop();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::shared_ptr<Event>> pending_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace qferry::hal::gpu
