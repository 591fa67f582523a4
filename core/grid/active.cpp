#include "core/grid/active.hpp"

#include <algorithm>
#include <bit>

namespace qferry::nvdb {
namespace {

using Origin = std::array<std::int32_t, 3>;

struct CubeWalk {
  void enter(const std::byte* node, Level level, Origin origin) const {
    if (level == leaf) return visit({origin, 8, reinterpret_cast<const LeafHead*>(node)});
    const InnerLayout& shape = level == upper ? layout.upper : layout.lower;
    const int axis_bits = level == upper ? upper_axis_bits : lower_axis_bits;
    const std::int32_t edge = 1 << (level == upper ? lower_edge_bits : leaf_axis_bits);
    for (std::uint64_t first = 0; first < shape.entry_count; first += 64) {
      const auto children = load<std::uint64_t>(node + shape.child_mask + first / 8);
      auto used = children | load<std::uint64_t>(node + InnerLayout::value_mask + first / 8);
      for (; used != 0; used &= used - 1) {
        const int bit = std::countr_zero(used);
        const std::uint64_t entry = first + bit;
        Origin corner = origin;
        for (int axis = 0; axis < 3; ++axis) {
          const std::uint64_t steps = (entry >> (2 - axis) * axis_bits) % (1U << axis_bits);
          corner.at(axis) += static_cast<std::int32_t>(steps) * edge;
        }
        if ((children >> bit & 1) == 0) {
          visit({corner, edge, nullptr});
        } else {
          enter(node + load<std::int64_t>(node + shape.entries + entry * shape.entry_bytes),
                level == upper ? lower : leaf, corner);
        }
      }
    }
  }

  TreeLayout layout;
  const std::function<void(const ActiveCube&)>& visit;
};

void widen(VoxelBox& box, const ActiveCube& cube) {
  const auto add = [&](int axis, std::int32_t low, std::int32_t high) {
    box.min.at(axis) = std::min(box.min.at(axis), cube.origin.at(axis) + low);
    box.max.at(axis) = std::max(box.max.at(axis), cube.origin.at(axis) + high);
  };
  if (cube.leaf == nullptr) {
    for (int axis = 0; axis < 3; ++axis) add(axis, 0, cube.edge - 1);
    return;
  }
  std::uint64_t plane = 0;
  for (int x = 0; x < 8; ++x) {
    if (cube.leaf->mask[x] != 0) add(0, x, x);
    plane |= cube.leaf->mask[x];
  }
  for (int y = 0; y < 8; ++y) {
    const auto line = static_cast<std::uint8_t>(plane >> 8 * y);
    if (line == 0) continue;
    add(1, y, y);
    add(2, std::countr_zero(line), 7 - std::countl_zero(line));
  }
}

/// Whether a leaf knows its own place, and numbers its voxels from `first_index` on.
bool is_plain_leaf(const ActiveCube& cube, std::uint64_t first_index) {
  const auto& own = *static_cast<const IndexLeaf*>(cube.leaf);
  std::uint64_t sums = 0;
  std::uint64_t voxels = 0;
  for (int x = 0; x < 7; ++x) {
    voxels += std::popcount(own.mask[x]);
    sums |= voxels << IndexLeaf::prefix_bits * x;
  }
  return own.first_index == first_index && own.prefix_sums == sums && active_voxels(cube) > 0 &&
         Origin{own.box_min[0] & ~7, own.box_min[1] & ~7, own.box_min[2] & ~7} == cube.origin;
}

}  // namespace

std::uint64_t active_voxels(const ActiveCube& cube) {
  if (cube.leaf == nullptr) return std::uint64_t{1} * cube.edge * cube.edge * cube.edge;
  std::uint64_t count = 0;
  for (const std::uint64_t word : cube.leaf->mask) count += std::popcount(word);
  return count;
}

void for_each_active_cube(const GridFacts& facts, const std::byte* grid,
                          const std::function<void(const ActiveCube&)>& visit) {
  const CubeWalk walk{tree_layout(facts.header.type).value(), visit};
  const std::byte* top = grid + facts.header.first_node(root);
  for (std::uint64_t number = 0; number < facts.root_tiles; ++number) {
    const std::byte* tile = top + walk.layout.root.tiles + number * walk.layout.root.tile_bytes;
    const auto key = load<std::uint64_t>(tile);
    // Three fields of 21 bits, of which a voxel's key fills 20. No voxel lies in any other tile.
    if ((key & 0xc000020000100000) != 0) continue;
    const auto start = [&](int shift) {
      return static_cast<std::int32_t>(key >> shift << upper_edge_bits);
    };
    const Origin origin{start(42), start(21), start(0)};
    if (const auto child = load<std::int64_t>(tile + RootLayout::tile_child); child != 0) {
      walk.enter(top + child, upper, origin);
    } else if (load<std::uint32_t>(tile + RootLayout::tile_is_active) != 0) {
      visit({origin, 1 << upper_edge_bits, nullptr});
    }
  }
}

void inspect_voxels(GridFacts& facts, const std::byte* grid) {
  const Header& header = facts.header;
  VoxelBox& stored = facts.info.box;
  const bool lacks_box = (header.flags & has_box_flag) == 0 || stored.max[0] < stored.min[0];
  bool is_plain = header.type == GridType::on_index;
  if (!lacks_box && !is_plain) return;

  VoxelBox box = empty_box;
  std::uint64_t leaves = 0;
  std::uint64_t voxels = 0;
  Origin last_tile{INT32_MIN, INT32_MIN, INT32_MIN};
  for_each_active_cube(facts, grid, [&](const ActiveCube& cube) {
    widen(box, cube);
    if (!is_plain) return;
    Origin tile = cube.origin;
    for (std::int32_t& coordinate : tile) coordinate >>= upper_edge_bits;
    is_plain = cube.leaf != nullptr && std::exchange(last_tile, tile) <= tile &&
               std::cmp_equal(reinterpret_cast<const std::byte*>(cube.leaf) - grid,
                              header.first_node(leaf) + leaves++ * sizeof(IndexLeaf)) &&
               is_plain_leaf(cube, voxels + 1);
    voxels += active_voxels(cube);
  });
  if (lacks_box) stored = box;
  facts.is_plain = is_plain && stored == box && leaves == header.node_counts[leaf] &&
                   voxels == header.active_voxels && voxels + 1 == header.index_count;
}

}  // namespace qferry::nvdb
