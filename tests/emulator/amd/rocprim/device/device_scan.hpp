#pragma once

#include <functional>

#include "tests/emulator/sort.hpp"

namespace rocprim {

using std::plus;

inline hipError_t inclusive_scan(void* workspace, std::size_t& bytes, const std::uint32_t* terms,
                                 std::uint32_t* sums, int count, plus<std::uint32_t> /*add*/,
                                 hipStream_t stream) {
  return emulator::inclusive_sum(workspace, bytes, terms, sums, count, stream);
}

}  // namespace rocprim
