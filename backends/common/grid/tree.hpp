// Finds a voxel's value in a NanoVDB tree.
#pragma once

#include <cstdint>

#include "backends/common/numbers.hpp"
#include "core/hal/grid.hpp"
#include "core/hal/nvdb_nodes.hpp"

namespace qferry::hal {

/// Unsigned, so that a neighbour of the last voxel wraps as it does in NanoVDB.
struct Voxel {
  std::uint32_t x;
  std::uint32_t y;
  std::uint32_t z;
};

template <class ScalarType, int Channels>
class Tree {
 public:
  using Scalar = ScalarType;
  static constexpr int channels = Channels;
  struct Value {
    Scalar channel[Channels];
  };
  /// The offset of a node or, with its lowest bit set, of the one value that stands for it.
  using Place = std::uint64_t;

  /// The voxels along one edge, in bits.
  static constexpr int leaf_bits = nvdb::leaf_axis_bits;
  static constexpr int lower_bits = leaf_bits + nvdb::lower_axis_bits;
  static constexpr int upper_bits = lower_bits + nvdb::upper_axis_bits;

  QFERRY_KERNEL_INLINE explicit Tree(const GridRef& grid) : grid_{grid} {}

  [[nodiscard]] QFERRY_KERNEL_INLINE Place outside() const { return (grid_.root + background) | 1; }

  [[nodiscard]] QFERRY_KERNEL_INLINE Place lower_of(Voxel voxel) const {
    return child_of<nvdb::upper_axis_bits, lower_bits>(upper_of(voxel), voxel);
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE Place leaf_of(Place lower, Voxel voxel) const {
    return child_of<nvdb::lower_axis_bits, leaf_bits>(lower, voxel);
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE Value value_of(Place leaf, Voxel voxel) const {
    const std::uint32_t within = leaf_values + entry_of<leaf_bits, 0>(voxel) * sizeof(Value);
    return at<Value>((leaf & 1) != 0 ? leaf - 1 : leaf + within);
  }

 private:
  static constexpr nvdb::ValueShape shape{sizeof(Value), sizeof(Scalar), sizeof(Scalar)};
  static constexpr std::uint32_t background = nvdb::RootLayout{shape}.background;
  static constexpr std::uint32_t tiles = nvdb::RootLayout{shape}.tiles;
  static constexpr std::uint32_t tile_value = nvdb::RootLayout{shape}.tile_value;
  static constexpr std::uint32_t tile_bytes = nvdb::RootLayout{shape}.tile_bytes;
  static constexpr std::uint32_t leaf_values = nvdb::leaf_values(shape);
  template <int AxisBits>
  struct Inner {
    static constexpr std::uint32_t child_mask = nvdb::InnerLayout{shape, AxisBits}.child_mask;
    static constexpr std::uint32_t entries = nvdb::InnerLayout{shape, AxisBits}.entries;
    static constexpr std::uint32_t entry_bytes = nvdb::InnerLayout{shape, AxisBits}.entry_bytes;
  };

  template <class T>
  [[nodiscard]] QFERRY_KERNEL_INLINE T at(std::uint64_t offset) const {
    return *reinterpret_cast<const T*>(grid_.data + offset);
  }

  template <int AxisBits, int ChildBits>
  QFERRY_KERNEL_INLINE static std::uint32_t entry_of(Voxel voxel) {
    constexpr std::uint32_t mask = (1U << AxisBits) - 1;
    return (voxel.x >> ChildBits & mask) << (2 * AxisBits) |
           (voxel.y >> ChildBits & mask) << AxisBits | (voxel.z >> ChildBits & mask);
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE Place upper_of(Voxel voxel) const {
    const std::uint64_t key = std::uint64_t{voxel.x >> upper_bits} << 42 |
                              std::uint64_t{voxel.y >> upper_bits} << 21 | voxel.z >> upper_bits;
    std::uint64_t tile = grid_.root + tiles;
    for (std::uint32_t left = grid_.root_tiles; left > 0; --left, tile += tile_bytes) {
      if (at<std::uint64_t>(tile) != key) continue;
      const auto child = at<std::uint64_t>(tile + nvdb::RootLayout::tile_child);
      return child != 0 ? grid_.root + child : (tile + tile_value) | 1;
    }
    return outside();
  }

  /// Loads the entry beside its bit of the mask, and not after it.
  template <int AxisBits, int ChildBits>
  [[nodiscard]] QFERRY_KERNEL_INLINE Place child_of(Place node, Voxel voxel) const {
    using Layout = Inner<AxisBits>;
    if ((node & 1) != 0) return node;
    const std::uint32_t number = entry_of<AxisBits, ChildBits>(voxel);
    const std::uint64_t entry = node + (Layout::entries + number * Layout::entry_bytes);
    const auto mask = at<std::uint32_t>(node + (Layout::child_mask + number / 32 * 4));
    const auto child = at<std::uint64_t>(entry);
    return (mask >> (number % 32) & 1) != 0 ? node + child : entry | 1;
  }

  GridRef grid_;
};

/// Calls `visit` with the std::type_identity of the Tree for `type`.
template <class Visit>
void visit_tree(GridType type, Visit&& visit) {
  switch (type) {
    case GridType::float64: return visit(std::type_identity<Tree<double, 1>>{});
    case GridType::vec3f: return visit(std::type_identity<Tree<float, 3>>{});
    case GridType::int32: return visit(std::type_identity<Tree<std::int32_t, 1>>{});
    default: return visit(std::type_identity<Tree<float, 1>>{});
  }
}

}  // namespace qferry::hal
