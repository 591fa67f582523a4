#include "core/hal/device.hpp"

namespace qferry::hal {

Survey survey_gpus() { return {"", {}, "this build has no GPU backend"}; }

void begin_range(const char* /*name*/) noexcept {}
void end_range() noexcept {}

}  // namespace qferry::hal
