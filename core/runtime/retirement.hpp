#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/hal/device.hpp"

namespace qferry::detail {

using Owners = std::vector<std::shared_ptr<const void>>;

/// Holds what queued work still uses, and lets it go on a later call. A stream callback would be
/// sooner, but an owner's destructor may take locks or call the driver, which callbacks must not.
class Retirement {
 public:
  /// Events that share a `queue` end in the order in which they are given.
  /// `urgent` owners may be large, so the next call already looks for their end.
  void hold_until(std::shared_ptr<hal::Event> end, std::uint64_t queue, Owners owners, bool urgent);
  /// Releases all that has ended.
  void collect() noexcept;
  /// Collects only once enough is held to be worth asking the driver.
  void collect_if_due() noexcept;

 private:
  struct Held {
    std::shared_ptr<hal::Event> end;
    Owners owners;
    bool urgent;
  };

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::deque<Held>> queues_;
  int added_since_collect_ = 0;
  int urgent_count_ = 0;
};

}  // namespace qferry::detail
