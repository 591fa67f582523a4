// Gives a grid a new index and count, and the head checksum that goes with them.
#pragma once

#include <cstdint>

#include "backends/common/numbers.hpp"

namespace qferry::hal {

/// A grid's first 32 bytes.
struct alignas(16) GridOpening {
  std::uint64_t magic;
  std::uint32_t head;
  std::uint32_t tail;
  std::uint32_t version;
  std::uint32_t flags;
  std::uint32_t index;
  std::uint32_t count;
};

/// Modulo CRC-32's polynomial, in its reflected bits.
QFERRY_KERNEL_INLINE std::uint32_t crc_product(std::uint32_t first, std::uint32_t second) {
  std::uint32_t product = 0;
  for (; first != 0; first <<= 1) {
    if (first >> 31 != 0) product ^= second;
    second = second >> 1 ^ ((second & 1) != 0 ? 0xedb88320U : 0);
  }
  return product;
}

/// A CRC is linear: it changes by the CRC of the changed bits, shifted past all that follow them.
QFERRY_KERNEL_INLINE GridOpening renumbered(GridOpening grid, std::uint32_t index,
                                            std::uint32_t count, std::uint32_t head_shift) {
  constexpr std::uint32_t one_word = 0xedb88320U;  // x^32
  if ((grid.head & grid.tail) != ~0U) {
    const std::uint32_t change = crc_product(grid.index ^ index, one_word) ^ grid.count ^ count;
    grid.head ^= crc_product(crc_product(change, one_word), head_shift);
  }
  grid.index = index;
  grid.count = count;
  return grid;
}

}  // namespace qferry::hal
