#pragma once

#include <array>
#include <utility>

namespace qferry::test {

/// Gates need streams with hardware queues of their own, and no kernel that loads on first use.
inline constexpr std::array gate_settings{
    std::pair{"CUDA_DEVICE_MAX_CONNECTIONS", "32"}, std::pair{"CUDA_MODULE_LOADING", "EAGER"},
    std::pair{"GPU_MAX_HW_QUEUES", "32"}, std::pair{"HIP_ENABLE_DEFERRED_LOADING", "0"}};

}  // namespace qferry::test
