#include "core/hal/device.hpp"

namespace qferry::backend {

Survey survey_gpus() { return {"", {}, "this build has no GPU backend"}; }

void begin_range(const char* /*name*/) noexcept {}
void end_range() noexcept {}

}  // namespace qferry::backend
