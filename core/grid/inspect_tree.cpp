#include <algorithm>
#include <unordered_set>
#include <vector>

#include "core/grid/checksum.hpp"
#include "core/grid/inspect.hpp"
#include "core/grid/masks.hpp"

namespace qferry::nvdb {
namespace {

struct Node {
  std::uint64_t offset;
  std::uint64_t bytes;
};

/// Follows every child offset, a level at a time, which is the order in which files hold them.
class TreeWalk {
 public:
  TreeWalk(const GridFacts& facts, const TreeLayout& layout, const Fetch& fetch)
      : header_{facts.header}, layout_{layout}, fetch_{fetch} {
    const std::uint64_t root_at = header_.first_node(root);
    std::unordered_set<std::uint64_t> keys;
    for (std::uint64_t tile = 0; tile < facts.root_tiles; ++tile) {
      const std::uint64_t at = root_at + layout.root.tiles + tile * layout.root.tile_bytes;
      if (!keys.insert(load<std::uint64_t>(fetch(at, 8))).second) {
        refuse("the key of the root's tile ", tile, " repeats an earlier one");
      }
      const auto child = load<std::uint64_t>(fetch(at + RootLayout::tile_child, 8));
      if (child != 0) add(upper, root_at, child, layout.upper.bytes);
    }
    require_all(upper, "upper node");
    add_children(upper, layout.upper, lower, layout.lower.bytes);
    require_all(lower, "lower node");
    add_children(lower, layout.lower, leaf, layout.min_leaf_bytes);
    require_all(leaf, "leaf");
    if (header_.type == GridType::fpn) measure_leaves();
  }

  [[nodiscard]] const std::vector<Node>& nodes(Level level) const { return nodes_.at(level); }

 private:
  void add(Level level, std::uint64_t parent, std::uint64_t child, std::uint64_t bytes) {
    const std::uint64_t at = parent + child;  // a negative offset wraps
    if (at < sizeof(Header) || at % alignment != 0 || !fits(at, 1, bytes, header_.tree_end())) {
      refuse("a child offset (", static_cast<std::int64_t>(child), ") in the ",
             level == upper ? "root" : "node", " at byte ", parent,
             at % alignment != 0 ? " is not a multiple of 32" : " leads out of the tree");
    }
    // One more than the header counts is enough to refuse it, and bounds the work.
    if (nodes(level).size() <= header_.node_counts.at(level))
      nodes_.at(level).push_back({at, bytes});
  }

  void add_children(Level parents, const InnerLayout& shape, Level level, std::uint64_t bytes) {
    for (const Node& parent : nodes(parents)) {
      const std::byte* node = fetch_(parent.offset, parent.bytes);
      for_each_bit(node + shape.child_mask, shape.entry_count, [&](std::uint64_t entry) {
        add(level, parent.offset,
            load<std::uint64_t>(node + shape.entries + entry * shape.entry_bytes), bytes);
      });
    }
  }

  void require_all(Level level, std::string_view name) const {
    const std::size_t count = header_.node_counts.at(level);
    if (nodes(level).size() == count) return;
    refuse("the ", name, " count is ", count, ", but the tree has ",
           nodes(level).size() > count ? "more" : std::to_string(nodes(level).size()));
  }

  void measure_leaves() {
    constexpr std::uint64_t flags_at = offsetof(LeafHead, flags);
    constexpr std::uint64_t bytes_per_bit = leaf_voxels / 8;
    for (Node& node : nodes_.at(leaf)) {
      const int bits = 1 << (load<std::uint8_t>(fetch_(node.offset + flags_at, 1)) >>
                             QuantizedLeaf::width_shift);
      node.bytes += (bits - 1) * bytes_per_bit;
      if (node.bytes > layout_.max_leaf_bytes ||
          !fits(node.offset, 1, node.bytes, header_.tree_end())) {
        refuse("the bit width (", bits, ") of the leaf at byte ", node.offset, " does not fit");
      }
    }
  }

  const Header& header_;
  const TreeLayout& layout_;
  const Fetch& fetch_;
  std::array<std::vector<Node>, 3> nodes_;
};

/// Before 32.6 each CRC took 8 bytes on 64-bit Linux, and only the fixed part of an FpN leaf
/// counted.
bool matches_old_tail(const Header& header, const std::byte* grid, const TreeWalk& walk) {
  const auto matches = [&](std::uint64_t max_leaf_bytes) {
    std::vector<std::uint32_t> narrow;
    for (const Level level : {upper, lower, leaf}) {
      for (const auto [offset, bytes] : walk.nodes(level)) {
        narrow.push_back(
            crc({grid + offset, level == leaf ? std::min(bytes, max_leaf_bytes) : bytes}));
      }
    }
    const std::vector<std::uint64_t> wide{narrow.begin(), narrow.end()};
    return crc(std::as_bytes(std::span{narrow})) == header.tail_checksum ||
           crc(std::as_bytes(std::span{wide})) == header.tail_checksum;
  };
  constexpr std::uint64_t fixed_part = 96;
  return matches(header.bytes) || (header.type == GridType::fpn && matches(fixed_part));
}

void check_tail(GridFacts& facts, const std::byte* grid, const std::optional<TreeWalk>& walk,
                bool repair) {
  Header& header = facts.header;
  const std::uint32_t by_block =
      facts.tail_is_by_node ? no_checksum : tail_of(grid, facts.head_end, header.bytes);
  // OpenVDB 11 sums a grid of its own version by block, and later ones sum such a grid by node.
  if (by_block != header.tail_checksum && has_old_checksums(header) &&
      (!walk || matches_old_tail(header, grid, *walk))) {
    facts.tail_is_by_node = true;
  } else if (repair) {
    header.tail_checksum = by_block;
  } else if (by_block != header.tail_checksum) {
    refuse("the tail checksum is wrong: the nodes or the blind data were changed or damaged",
           repair_hint);
  }
  facts.bare_tail = facts.tail_is_by_node || header.blind_count == 0
                        ? header.tail_checksum
                        : tail_of(grid, facts.head_end, header.blind_offset);
}

}  // namespace

void check_nodes(const GridFacts& facts, const std::byte* grid) {
  const Fetch fetch = [&](std::uint64_t offset, std::uint64_t /*count*/) { return grid + offset; };
  const TreeLayout layout = tree_layout(facts.header.type).value();
  const TreeWalk walk{facts, layout, fetch};
}

GridFacts inspect_whole(std::uint64_t bytes, const Fetch& fetch, bool repair) {
  GridFacts facts = inspect_outline(bytes, fetch);
  repair = repair || check_head(facts, fetch) == Checksums::stale;
  const std::optional<TreeLayout> layout = tree_layout(facts.header.type);
  std::optional<TreeWalk> walk;
  if (layout) walk.emplace(facts, *layout, fetch);
  inspect_blind_data(facts, fetch);
  const std::byte* grid = fetch(0, bytes);
  if (repair && has_head(facts.header)) facts.header.head_checksum = head_of(grid, facts.head_end);
  if (has_tail(facts.header)) check_tail(facts, grid, walk, repair);
  if (layout) inspect_voxels(facts, grid);
  return facts;
}

}  // namespace qferry::nvdb
