// A grid's two CRC-32s. The head covers its header, and the tail the rest.
#pragma once

#include <cstdint>
#include <span>

#include "core/hal/nvdb_format.hpp"

namespace qferry::nvdb {

inline constexpr std::uint32_t no_checksum = ~0U;

[[nodiscard]] inline bool has_head(const Header& header) {
  return header.head_checksum != no_checksum || header.tail_checksum != no_checksum;
}
[[nodiscard]] inline bool has_tail(const Header& header) {
  return header.tail_checksum != no_checksum;
}
/// Up to 32.6.0 the head covers the root too.
[[nodiscard]] inline bool has_old_checksums(const Header& header) {
  return header.version <= make_version(6);
}

[[nodiscard]] std::uint32_t crc(std::span<const std::byte> bytes);
[[nodiscard]] std::uint32_t head_of(const std::byte* grid, std::uint64_t head_end);
/// The CRC of the CRCs of the 4 KiB blocks between two offsets.
[[nodiscard]] std::uint32_t tail_of(const std::byte* grid, std::uint64_t begin, std::uint64_t end);

/// Gives `changed` the head that follows from `original`'s. CRCs are linear, so this needs none of
/// the other bytes up to `head_end`.
void mend_head(Header& changed, const Header& original, std::uint64_t head_end);
/// What a kernel multiplies by to do the same for a new index and count: x^(bits behind those).
[[nodiscard]] std::uint32_t head_shift(std::uint64_t head_end);

/// For a whole grid of a version after 32.6.0.
void add_tail(std::byte* grid);

/// Makes the header at `grid` that of grid `index` of `count`.
void renumber(std::byte* grid, std::uint64_t head_end, std::size_t index, std::size_t count);

}  // namespace qferry::nvdb
