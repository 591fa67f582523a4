#pragma once

#include "core/hal/device.hpp"

namespace qferry::detail {

/// Names a scope on the timeline of the vendor's profiler.
class Trace {
 public:
  explicit Trace(const char* name) { hal::begin_range(name); }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() { hal::end_range(); }
};

}  // namespace qferry::detail
