#pragma once

#include "core/hal/device.hpp"

namespace qferry::detail {

/// Names a scope on the timeline of the vendor's profiler. Ranges must nest on one thread, so a
/// scope that the user ends has a null name, and no range.
class Trace {
 public:
  explicit Trace(const char* name) : is_named_{name != nullptr} {
    if (is_named_) hal::begin_range(name);
  }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() {
    if (is_named_) hal::end_range();
  }

 private:
  bool is_named_;
};

}  // namespace qferry::detail
