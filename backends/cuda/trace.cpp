#include <nvtx3/nvToolsExt.h>

#include "core/hal/device.hpp"

namespace qferry::hal {

void begin_range(const char* name) noexcept { nvtxRangePushA(name); }
void end_range() noexcept { nvtxRangePop(); }

}  // namespace qferry::hal
