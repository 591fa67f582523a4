#pragma once

#include <memory>
#include <utility>

#include "qferry/device.hpp"

namespace qferry {

namespace hal {
class Event;
}

/// A point in one stream's work, made by Stream::record(). It is never recorded again.
class QFERRY_API Event {
 public:
  // No move operations, here or in the other handles: a handle is never empty.
  Event(const Event&) = default;
  Event& operator=(const Event&) = default;
  ~Event() = default;

  /// Throws DeviceError.
  [[nodiscard]] bool is_done() const;
  /// Blocks the host until the point is reached. Throws DeviceError.
  void sync() const;

 private:
  friend detail::Internals;
  Event(Device device, std::shared_ptr<hal::Event> state)
      : device_{device}, state_{std::move(state)} {}

  Device device_;
  std::shared_ptr<hal::Event> state_;
};

}  // namespace qferry
