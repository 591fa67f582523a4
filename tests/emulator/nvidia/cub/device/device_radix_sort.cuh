#pragma once

#include "tests/emulator/sort.hpp"

namespace THRUST_CUB_WRAPPED_NAMESPACE::cub {

struct DeviceRadixSort {
  static constexpr auto& SortPairs = emulator::sort_pairs;
};

}  // namespace THRUST_CUB_WRAPPED_NAMESPACE::cub
