// Checks a grid, so that following its offsets is safe, and notes what the host must know of it.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "core/base/text.hpp"
#include "core/hal/nvdb_format.hpp"
#include "qferry/error.hpp"

namespace qferry::nvdb {

/// Rows of features in an index grid's blind data.
struct Channel {
  std::uint64_t offset;
  std::int64_t rows;
  ValueForm form;
  /// NanoVDB's own channels start with the background's row, and fVDB's have none.
  bool has_background;
};

/// How fVDB's blind data is named. The name of a type follows if it holds the features themselves.
inline constexpr std::string_view fvdb_data_name = "fvdb_jdata";

struct GridFacts {
  GridInfo info;
  /// As it was when the grid came in. Its index and count may have changed since.
  Header header;
  std::uint64_t head_end = sizeof(Header);
  /// From 32.6.0 on, the tail covers all behind the head. Before, it is made of each node's CRC.
  bool tail_is_by_node = false;
  std::uint32_t root_tiles = 0;
  /// The tail checksum that the grid would have without its blind data.
  std::uint32_t bare_tail = 0;
  std::optional<Channel> channel = std::nullopt;
  /// An index grid as we build them: without tiles or gaps, and with its leaves in a row and in the
  /// order of their indices. Its box is exact.
  bool is_plain = false;
  /// Only the host sums a tail, so a grid that was built on a device gets it when it is written.
  bool lacks_tail = false;
};

/// Gives `count` bytes from `offset` on, which lie within the grid. They are good until the next
/// call. A file is unpacked only as far as is asked, so a lie is found before it costs memory.
using Fetch = std::function<const std::byte*(std::uint64_t offset, std::uint64_t count)>;

/// Ends a message about a field that some of NanoVDB's own writers leave stale.
inline constexpr std::string_view repair_hint = "; if you trust it, read it with repair (--repair)";

template <class... Parts>
[[noreturn]] void refuse(const Parts&... cause) {
  throw InvalidArgument{detail::concat(cause...)};
}

/// Runs `work`, and adds `place` to the message of an InvalidArgument.
template <class Work, class... Parts>
auto naming(Work work, const Parts&... place) {
  try {
    return work();
  } catch (const InvalidArgument& error) {
    refuse(place..., ": ", error.what());
  }
}

/// Whether `count` items of `item_bytes` from `offset` on end by `end`, with no overflow.
[[nodiscard]] inline bool fits(std::uint64_t offset, std::uint64_t count, std::uint64_t item_bytes,
                               std::uint64_t end) {
  return offset <= end && (item_bytes == 0 || count <= (end - offset) / item_bytes);
}

/// Those of a value of the grid itself.
[[nodiscard]] std::optional<std::vector<std::int64_t>> own_feature_axes(GridType type);
/// The magic number and the version alone.
void check_identity(const Header& header);
/// The header and the root of a grid that is `bytes` long.
[[nodiscard]] GridFacts inspect_outline(std::uint64_t bytes, const Fetch& fetch);
/// Also finds a long name and the features.
void inspect_blind_data(GridFacts& facts, const Fetch& fetch);
/// Of a sound entry whose `bytes` of data start at `begin`. What is no array of features is passed
/// over.
void find_features(GridFacts& facts, const BlindEntry& entry, std::uint64_t begin,
                   std::uint64_t bytes, const Fetch& fetch);
/// Every offset of a whole grid, whose type we know.
void check_nodes(const GridFacts& facts, const std::byte* grid);
/// Of a grid whose nodes are sound: whether it is plain, and its box if it has none.
void inspect_voxels(GridFacts& facts, const std::byte* grid);
enum class Checksums : std::uint8_t { current, stale };
/// Only fVDB's grids may be stale: it adds its blind data after they were summed.
Checksums check_head(const GridFacts& facts, const Fetch& fetch);
/// All of those, every node and the tail checksum. `fetch` must point into one copy of the whole
/// grid. To `repair` is to give the facts' header the right checksums, in place of checking them.
[[nodiscard]] GridFacts inspect_whole(std::uint64_t bytes, const Fetch& fetch, bool repair);

}  // namespace qferry::nvdb
