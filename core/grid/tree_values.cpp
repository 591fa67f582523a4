#include "core/grid/tree_values.hpp"

#include <algorithm>
#include <tuple>

#include "core/grid/active.hpp"
#include "core/grid/masks.hpp"

namespace qferry::nvdb {
namespace {

/// For the active voxels of the leaf at `source`. Moves `rows` past those that it takes.
void fill_leaf(const TreeLayout& layout, std::byte* node, const std::byte* source,
               const std::byte*& rows) {
  const std::uint64_t row_bytes = layout.root.value_bytes;
  std::byte* values = node + layout.min_leaf_bytes - leaf_voxels * row_bytes;
  for_each_bit(source + offsetof(LeafHead, mask), leaf_voxels, [&](std::uint64_t voxel) {
    std::memcpy(values + voxel * row_bytes, rows, row_bytes);
    rows += row_bytes;
  });
}

class TreeCopy {
 public:
  TreeCopy(const Header& header, std::byte* grid, const std::byte* rows)
      : to_{tree_layout(header.type).value()},
        is_index_{is_index(header.type)},
        grid_{grid},
        next_{header.first_node(leaf), header.first_node(lower), header.first_node(upper)},
        rows_{rows} {}

  void copy_root(const std::byte* source, std::uint32_t tiles) {
    std::byte* top = grid_ + sizeof(Header);
    std::memcpy(top, source, sizeof(VoxelBox));
    std::uint32_t kept = 0;
    for (std::uint32_t i = 0; i < tiles; ++i) {
      const std::byte* tile = source + from_.root.tiles + i * from_.root.tile_bytes;
      const auto child = load<std::int64_t>(tile + RootLayout::tile_child);
      if (child == 0) continue;
      std::byte* copy = top + to_.root.tiles + kept++ * to_.root.tile_bytes;
      std::memcpy(copy, tile, sizeof(std::uint64_t));
      link(copy + RootLayout::tile_child, copy_node(source + child, upper) - top);
    }
    std::memcpy(top + RootLayout::tile_count, &kept, sizeof kept);
  }

 private:
  static void link(std::byte* entry, std::int64_t offset) {
    std::memcpy(entry, &offset, sizeof offset);
  }

  std::byte* copy_node(const std::byte* source, Level level) {
    std::byte* node = grid_ + next_.at(level);
    if (level == leaf) {
      next_.at(level) += to_.min_leaf_bytes;
      std::memcpy(node, source, is_index_ ? sizeof(IndexLeaf) : sizeof(LeafHead));
      if (!is_index_) fill_leaf(to_, node, source, rows_);
      return node;
    }
    const InnerLayout& from = level == upper ? from_.upper : from_.lower;
    const InnerLayout& to = level == upper ? to_.upper : to_.lower;
    next_.at(level) += to.bytes;
    std::memcpy(node, source, from.child_mask + from.entry_count / 8);  // the box and the masks
    for_each_bit(source + from.child_mask, from.entry_count, [&](auto entry) {
      const auto child = load<std::int64_t>(source + from.entries + entry * from.entry_bytes);
      link(node + to.entries + entry * to.entry_bytes,
           copy_node(source + child, level == upper ? lower : leaf) - node);
    });
    return node;
  }

  TreeLayout from_ = tree_layout(GridType::on_index).value();
  TreeLayout to_;
  bool is_index_;
  std::byte* grid_;
  std::array<std::uint64_t, 3> next_;
  const std::byte* rows_;
};

}  // namespace

void copy_tree(const GridFacts& plain, const std::byte* source, const Header& header,
               std::byte* grid, const std::byte* rows) {
  TreeCopy{header, grid, rows}.copy_root(source + plain.header.first_node(root), plain.root_tiles);
}

bool has_only_leaves(const GridFacts& facts, const std::byte* grid) {
  bool has_tile = false;
  for_each_active_cube(facts, grid,
                       [&](const ActiveCube& cube) { has_tile |= cube.leaf == nullptr; });
  return !has_tile;
}

void replace_active_values(const GridFacts& facts, const std::byte* source, std::byte* grid,
                           const std::byte* rows) {
  // Not every writer sorts the root's tiles as the rows are.
  std::vector<std::tuple<int, int, int, std::size_t, std::ptrdiff_t>> leaves;
  for_each_active_cube(facts, source, [&](const ActiveCube& cube) {
    const auto [x, y, z] = cube.origin;
    leaves.emplace_back(x >> upper_edge_bits, y >> upper_edge_bits, z >> upper_edge_bits,
                        leaves.size(), reinterpret_cast<const std::byte*>(cube.leaf) - source);
  });
  std::ranges::sort(leaves);
  const TreeLayout layout = tree_layout(facts.header.type).value();
  for (const auto& [x, y, z, number, offset] : leaves)
    fill_leaf(layout, grid + offset, source + offset, rows);
}

}  // namespace qferry::nvdb
