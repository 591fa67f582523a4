#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/gpu/runtime/stream.hpp"

namespace qferry::hal::gpu {

/// One device's handles of a vendor's library. Each owns scratch memory, so it goes to another
/// stream only once its work has ended: no stream then races another, or waits for it.
/// They are dear to make, and are kept until the process ends.
class HandlePool {
 public:
  /// Under the device's scope. `use` queues work on `stream` through a handle, which it makes if
  /// that is null.
  void lend(Stream& stream, const std::function<void(void*& handle)>& use);

 private:
  struct Entry {
    void* handle = nullptr;
    std::uint64_t stream = 0;
    std::shared_ptr<Event> end;
  };

  Entry take(std::uint64_t stream);

  std::mutex mutex_;
  std::vector<Entry> idle_;
};

}  // namespace qferry::hal::gpu
