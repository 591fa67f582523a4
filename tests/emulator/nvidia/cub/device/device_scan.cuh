#pragma once

#include "tests/emulator/sort.hpp"

namespace THRUST_CUB_WRAPPED_NAMESPACE::cub {

struct DeviceScan {
  static constexpr auto& InclusiveSum = emulator::inclusive_sum;
};

}  // namespace THRUST_CUB_WRAPPED_NAMESPACE::cub
