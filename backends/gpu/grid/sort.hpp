#pragma once

#include "core/hal/device.hpp"

namespace qferry::hal::gpu {

// As Device's functions of the same names.
[[nodiscard]] std::size_t sort_workspace(Stream& stream, std::size_t count, int bits);
[[nodiscard]] std::size_t scan_workspace(Stream& stream, std::size_t count);

}  // namespace qferry::hal::gpu
