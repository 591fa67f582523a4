#include "core/grid/checksum.hpp"

#include <zlib.h>

#include <vector>

namespace qferry::nvdb {
namespace {

constexpr std::uint64_t head_begin = offsetof(Header, version);
constexpr std::uint64_t block_bytes = 4096;

std::uint32_t shifted(std::uint32_t remainder, std::uint64_t bytes) {
  return static_cast<std::uint32_t>(crc32_combine(remainder, 0, static_cast<z_off_t>(bytes)));
}

}  // namespace

std::uint32_t crc(std::span<const std::byte> bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::uint32_t head_of(const std::byte* grid, std::uint64_t head_end) {
  return crc({grid + head_begin, grid + head_end});
}

std::uint32_t tail_of(const std::byte* grid, std::uint64_t begin, std::uint64_t end) {
  if (begin == end) return no_checksum;
  // The last block takes the remainder; with no whole block, nothing is covered.
  std::vector<std::uint32_t> blocks((end - begin) / block_bytes);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const std::byte* block = grid + begin + i * block_bytes;
    blocks[i] = crc({block, i + 1 < blocks.size() ? block + block_bytes : grid + end});
  }
  return crc(std::as_bytes(std::span{blocks}));
}

void mend_head(Header& changed, const Header& original, std::uint64_t head_end) {
  if (!has_head(original)) return;
  const auto crc_of = [](const Header& header) {
    return head_of(reinterpret_cast<const std::byte*>(&header), sizeof header);
  };
  changed.head_checksum = original.head_checksum ^
                          shifted(crc_of(changed) ^ crc_of(original), head_end - sizeof(Header));
}

std::uint32_t head_shift(std::uint64_t head_end) {
  constexpr std::uint32_t one = 1U << 31;  // the bits of a CRC are reflected
  return shifted(one, head_end - offsetof(Header, bytes));
}

void add_tail(std::byte* grid) {
  const std::uint32_t tail = tail_of(grid, sizeof(Header), load<Header>(grid).bytes);
  std::memcpy(grid + offsetof(Header, tail_checksum), &tail, sizeof tail);
}

void renumber(std::byte* grid, std::uint64_t head_end, std::size_t index, std::size_t count) {
  const auto original = load<Header>(grid);
  Header changed = original;
  changed.index = static_cast<std::uint32_t>(index);
  changed.count = static_cast<std::uint32_t>(count);
  mend_head(changed, original, head_end);
  std::memcpy(grid, &changed, sizeof changed);
}

}  // namespace qferry::nvdb
