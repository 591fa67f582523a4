// What the vendors' sort and scan do, in a stream's order. Their headers here are made of these.
#pragma once

#include <cstdint>

#include "tests/emulator/runtime.hpp"

namespace emulator {

// Without a workspace they give its size, and queue nothing.
EMULATED(Error_t)
sort_pairs(void* workspace, std::size_t& bytes, const std::uint64_t* keys,
           std::uint64_t* sorted_keys, const std::uint32_t* values, std::uint32_t* sorted_values,
           int count, int begin_bit, int end_bit, EMULATED(Stream_t) stream);
EMULATED(Error_t)
inclusive_sum(void* workspace, std::size_t& bytes, const std::uint32_t* terms, std::uint32_t* sums,
              int count, EMULATED(Stream_t) stream);

}  // namespace emulator
