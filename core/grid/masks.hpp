// The bit masks of a tree's nodes, on the host.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/hal/nvdb_format.hpp"

namespace qferry::nvdb {

/// Gives `visit` the position of each bit that is set, rising. `bits` is a multiple of 64.
template <class Visit>
void for_each_bit(const std::byte* mask, std::uint64_t bits, Visit visit) {
  for (std::uint64_t first = 0; first < bits; first += 64) {
    for (auto word = load<std::uint64_t>(mask + first / 8); word != 0; word &= word - 1)
      visit(first + std::countr_zero(word));
  }
}

}  // namespace qferry::nvdb
