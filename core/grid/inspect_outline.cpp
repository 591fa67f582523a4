#include <algorithm>

#include "core/grid/checksum.hpp"
#include "core/grid/inspect.hpp"

namespace qferry::nvdb {
namespace {

constexpr std::uint64_t max_name_bytes = std::uint64_t{1} << 20;
constexpr std::uint32_t max_blind_entries = 65535;  // what a file's metadata can count
constexpr std::array level_names{"leaf", "lower node", "upper node", "root"};

void require_place(std::string_view field, std::uint64_t offset, std::uint64_t count,
                   std::uint64_t item_bytes, std::uint64_t end) {
  if (offset < sizeof(Header) || !fits(offset, count, item_bytes, end)) {
    refuse("the ", field, " offset (", static_cast<std::int64_t>(offset), ") leaves no room for ",
           count, " x ", item_bytes, " bytes between the header and byte ", end);
  }
  if (offset % alignment != 0) {
    refuse("the ", field, " offset (", offset, ") is not a multiple of ", alignment);
  }
}

void check_node_counts(const Header& header, const TreeLayout& layout) {
  const std::array sizes{layout.min_leaf_bytes, layout.lower.bytes, layout.upper.bytes};
  std::uint64_t least = sizeof(Header);
  for (const Level level : {upper, lower, leaf}) {
    const std::uint64_t count = header.node_counts.at(level);
    if (count == 0) continue;
    least += count * sizes.at(level);
    if (least > header.tree_end()) {
      refuse("the ", level_names.at(level), " count (", count, ") needs more than the ",
             header.tree_end(), " bytes that the tree has");
    }
    // NanoVDB reaches the nodes of such a tree by counting from the first.
    const bool in_a_row = (header.flags & breadth_first_flag) != 0;
    require_place(level_names.at(level), header.first_node(level), in_a_row ? count : 1,
                  sizes.at(level), header.tree_end());
  }
}

void inspect_root(GridFacts& facts, const Fetch& fetch) {
  const Header& header = facts.header;
  const std::optional<TreeLayout> layout = tree_layout(header.type);
  const std::uint64_t at = header.first_node(root);
  require_place("root", at, 1, layout ? layout->root.tiles : alignment, header.tree_end());
  if (layout) check_node_counts(header, *layout);

  const std::byte* bytes = fetch(at, alignment);
  facts.info.box = load<VoxelBox>(bytes);
  facts.root_tiles = load<std::uint32_t>(bytes + RootLayout::tile_count);
  std::uint64_t root_end = header.first_node(upper);
  if (layout) {
    const RootLayout& shape = layout->root;
    if (!fits(at + shape.tiles, facts.root_tiles, shape.tile_bytes, header.tree_end())) {
      refuse("the root's tile count (", facts.root_tiles, ") runs past the end of the tree");
    }
    root_end = at + shape.tiles + facts.root_tiles * shape.tile_bytes;
  }
  if (has_old_checksums(header)) {
    facts.head_end = std::clamp<std::uint64_t>(root_end, sizeof(Header), header.tree_end());
  }
}

std::string text_in(const std::byte* bytes, std::uint64_t most) {
  const auto* text = reinterpret_cast<const char*>(bytes);
  return {text, std::find(text, text + most, '\0')};
}

std::string long_name(const Fetch& fetch, std::uint64_t offset, std::uint64_t bytes) {
  if (bytes > max_name_bytes) refuse("the long name's size (", bytes, ") is over 1 MiB");
  std::string name = text_in(fetch(offset, bytes), bytes);
  if (name.size() == bytes) refuse("the long name has no end");
  return name;
}

bool has_fvdb_data(const Header& header, const Fetch& fetch) {
  for (std::uint32_t i = 0; i < header.blind_count; ++i) {
    const auto entry =
        load<BlindEntry>(fetch(header.blind_offset + i * sizeof(BlindEntry), sizeof(BlindEntry)));
    if (std::string_view{entry.name.data(), entry.name.size()}.starts_with(fvdb_data_name))
      return true;
  }
  return false;
}

}  // namespace

void check_identity(const Header& header) {
  if (header.magic != Magic::old && header.magic != Magic::grid) {
    refuse("the magic number is not that of a NanoVDB grid");
  }
  if (!is_compatible(header.version)) {
    refuse("the version is ", version_text(header.version), ", and only 32 can be read");
  }
}

void inspect_blind_data(GridFacts& facts, const Fetch& fetch) {
  const Header& header = facts.header;
  if (header.blind_count == 0) return;
  const bool has_sizes = header.version >= make_version(6);
  bool wants_name = (header.flags & long_name_flag) != 0;
  for (std::uint32_t i = 0; i < header.blind_count; ++i) {
    const std::uint64_t at = header.blind_offset + i * sizeof(BlindEntry);
    const auto entry = load<BlindEntry>(fetch(at, sizeof(BlindEntry)));
    if (entry.count == 0) continue;
    const std::uint64_t begin = at + entry.offset;
    const std::uint64_t value_bytes = has_sizes ? std::max(entry.value_bytes, 1U) : 1;
    if (begin < header.blind_offset || !fits(begin, entry.count, value_bytes, header.bytes)) {
      refuse("the offset (", static_cast<std::int64_t>(entry.offset), ") and count (", entry.count,
             ") of blind data ", i, " lie outside the blind part of the grid");
    }
    if (wants_name && entry.data_class == BlindEntry::name_class) {
      facts.info.name = long_name(fetch, begin, entry.count);
      wants_name = false;
    }
    if (has_sizes) find_features(facts, entry, begin, entry.count * value_bytes, fetch);
  }
}

Checksums check_head(const GridFacts& facts, const Fetch& fetch) {
  const Header& header = facts.header;
  if (!has_head(header) ||
      head_of(fetch(0, facts.head_end), facts.head_end) == header.head_checksum)
    return Checksums::current;
  if (has_fvdb_data(header, fetch)) return Checksums::stale;
  refuse("the head checksum is wrong: the header was changed or damaged", repair_hint);
}

GridFacts inspect_outline(std::uint64_t bytes, const Fetch& fetch) {
  if (bytes < sizeof(Header)) {
    refuse("the grid size (", bytes, ") is less than a header's ", sizeof(Header), " bytes");
  }
  GridFacts facts{{}, load<Header>(fetch(0, sizeof(Header)))};
  const Header& header = facts.header;
  check_identity(header);
  if (header.bytes != bytes) {
    refuse("the grid size is ", header.bytes, " in the header, but the grid has ", bytes, " bytes");
  }
  if (header.index >= header.count) {
    refuse("the grid index (", header.index, ") is not below the grid count (", header.count, ")");
  }
  facts.info = {text_in(reinterpret_cast<const std::byte*>(header.name.data()), header.name.size()),
                header.type,
                bytes,
                header.active_voxels,
                {},
                voxel_size_of(header.double_map),
                std::to_array(header.double_map.matrix),
                std::to_array(header.double_map.origin),
                version_text(header.version),
                has_tail(header)   ? GridChecksum::full
                : has_head(header) ? GridChecksum::head
                                   : GridChecksum::off,
                header.grid_class == level_set_class,
                own_feature_axes(header.type)};
  if (facts.info.name.size() == header.name.size()) refuse("the name has no end");
  if (header.blind_count > max_blind_entries) {
    refuse("the blind data count (", header.blind_count, ") is over ", max_blind_entries);
  }
  if (header.blind_count > 0) {
    require_place("blind metadata", header.blind_offset, header.blind_count, sizeof(BlindEntry),
                  bytes);
  }
  inspect_root(facts, fetch);
  facts.tail_is_by_node = header.version < make_version(6);
  facts.bare_tail =
      facts.tail_is_by_node || header.blind_count == 0 ? header.tail_checksum : no_checksum;
  return facts;
}

}  // namespace qferry::nvdb
