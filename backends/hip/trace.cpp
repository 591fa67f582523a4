#include "core/hal/device.hpp"

// Weak, so that ROCTx is used if the program or its profiler has loaded it, and is not needed.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] int roctxRangePushA(const char* name);
extern "C" [[gnu::weak]] int roctxRangePop();
// NOLINTEND(readability-identifier-naming)

namespace qferry::hal {

void begin_range(const char* name) noexcept {
  if (roctxRangePushA != nullptr) roctxRangePushA(name);
}

void end_range() noexcept {
  if (roctxRangePop != nullptr) roctxRangePop();
}

}  // namespace qferry::hal
