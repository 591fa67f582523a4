// What `qferry selftest` runs: whether this build computes rightly on a device, and how fast.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "qferry/device.hpp"

namespace qferry {

struct SelfCheck {
  std::string name;
  /// Throws Error for a wrong result or a failure.
  std::function<void()> run;
  /// Not empty if it cannot run here.
  std::string why_skipped = {};
};

/// Every kernel family, the copies, and the ordering across streams. Results are compared with
/// closed forms, or else with the CPU's in double precision.
[[nodiscard]] QFERRY_API std::vector<SelfCheck> self_checks(Device device);

struct SelfSpeed {
  std::string name;
  /// Of its input and its output.
  double bytes;
  double seconds;
  /// Of a copy within the device that reads and writes as many bytes.
  double floor_seconds;
};

/// Times some encodings, with up to 1 GiB of states. Throws Error.
[[nodiscard]] QFERRY_API std::vector<SelfSpeed> self_speeds(Device device);

}  // namespace qferry
