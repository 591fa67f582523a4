// The other libraries that use a GPU in this process, as far as a front end knows them.
#pragma once

#include "qferry/device.hpp"

namespace qferry::detail {

/// Any thread may call these, with no lock held.
struct Frameworks {
  /// Has them give the memory that they keep idle back to the driver.
  void (*release_caches)(Device) = nullptr;
  /// Whether one of them may be capturing a graph, on whichever stream.
  bool (*may_be_capturing)(Device) = nullptr;
};

/// A front end sets them once, before any other call.
[[nodiscard]] Frameworks& frameworks();

}  // namespace qferry::detail
