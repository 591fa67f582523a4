#pragma once

#include "tests/emulator/sort.hpp"

namespace rocprim {

inline constexpr auto& radix_sort_pairs = emulator::sort_pairs;

}  // namespace rocprim
