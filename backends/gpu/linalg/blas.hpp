#pragma once

#include "core/hal/blas.hpp"
#include "core/hal/device.hpp"

namespace qferry::hal::gpu {

// As Device::load_blas and Device::potrf_workspace.
void load_libraries(bool with_potrf);
[[nodiscard]] int workspace_length(Stream& stream, const Potrf& args);

}  // namespace qferry::hal::gpu
