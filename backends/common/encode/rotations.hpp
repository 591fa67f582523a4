#pragma once

#include "backends/common/samples.hpp"

namespace qferry::hal {

/// Of a rotation on the qubits of two values, or on that of the first alone.
QFERRY_KERNEL_INLINE double angle_of(Angles angles, double first, double second, bool is_pair) {
  return angles.scale * (is_pair ? (angles.origin - first) * (angles.origin - second) : first);
}

}  // namespace qferry::hal
