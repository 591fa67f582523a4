// Finds a voxel's value in a NanoVDB tree.
#pragma once

#include <algorithm>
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

template <int AxisBits, int ChildBits>
QFERRY_KERNEL_INLINE std::uint32_t entry_of(Voxel voxel) {
  constexpr std::uint32_t mask = (1U << AxisBits) - 1;
  return (voxel.x >> ChildBits & mask) << (2 * AxisBits) |
         (voxel.y >> ChildBits & mask) << AxisBits | (voxel.z >> ChildBits & mask);
}

/// Of the first voxel in one word of the mask.
QFERRY_KERNEL_INLINE std::int64_t first_index_in(const nvdb::IndexLeaf& leaf, std::uint32_t word) {
  constexpr int bits = nvdb::IndexLeaf::prefix_bits;
  const std::uint64_t before = word > 0 ? leaf.prefix_sums >> bits * (word - 1) : 0;
  return static_cast<std::int64_t>(leaf.first_index + before % (1U << bits));
}

/// How a leaf holds its values. Every other node holds them as they are.
enum class LeafKind : std::uint8_t { values, quantized, indices };

template <class Stored, int Channels, LeafKind Kind = LeafKind::values>
class Tree {
 public:
  using Scalar = std::conditional_t<std::is_same_v<Stored, Float16>, float, Stored>;
  static constexpr int channels = Channels;
  struct Value {
    Scalar channel[Channels];
  };
  /// The offset of a node or, with its lowest bit set, of the one value that stands for it.
  /// Even values of one byte lie at even offsets.
  using Place = std::uint64_t;

  /// The voxels along one edge, in bits.
  static constexpr int leaf_bits = nvdb::leaf_axis_bits;
  static constexpr int lower_bits = nvdb::lower_edge_bits;
  static constexpr int upper_bits = nvdb::upper_edge_bits;

  static constexpr nvdb::ValueShape shape{Channels * sizeof(Stored), sizeof(Stored),
                                          std::max(sizeof(Stored), sizeof(float))};
  static constexpr std::uint32_t tiles = nvdb::RootLayout{shape}.tiles;
  static constexpr std::uint32_t tile_bytes = nvdb::RootLayout{shape}.tile_bytes;
  template <int AxisBits>
  struct Inner {
    static constexpr std::uint32_t child_mask = nvdb::InnerLayout{shape, AxisBits}.child_mask;
    static constexpr std::uint32_t entries = nvdb::InnerLayout{shape, AxisBits}.entries;
    static constexpr std::uint32_t entry_bytes = nvdb::InnerLayout{shape, AxisBits}.entry_bytes;
    static constexpr std::uint32_t bytes = nvdb::InnerLayout{shape, AxisBits}.bytes;
  };

  QFERRY_KERNEL_INLINE explicit Tree(const GridRef& grid) : grid_{grid} {}

  QFERRY_KERNEL_INLINE static bool is_node(Place place) { return (place & 1) == 0; }
  QFERRY_KERNEL_INLINE static std::uint64_t key_of_tile(Voxel voxel) {
    return std::uint64_t{voxel.x >> upper_bits} << 42 | std::uint64_t{voxel.y >> upper_bits} << 21 |
           voxel.z >> upper_bits;
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE Place outside() const { return (grid_.root + background) | 1; }

  [[nodiscard]] QFERRY_KERNEL_INLINE Place lower_of(Voxel voxel) const {
    return child_of<nvdb::upper_axis_bits, lower_bits>(upper_of(voxel), voxel);
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE Place leaf_of(Place lower, Voxel voxel) const {
    return child_of<nvdb::lower_axis_bits, leaf_bits>(lower, voxel);
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE Place leaf_at(Voxel voxel) const {
    return leaf_of(lower_of(voxel), voxel);
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE Value value_of(Place leaf, Voxel voxel) const {
    return value_in(leaf, entry_of<leaf_bits, 0>(voxel));
  }

  /// `number` counts the leaf's voxels.
  [[nodiscard]] QFERRY_KERNEL_INLINE Value value_in(Place leaf, std::uint32_t number) const {
    if constexpr (Kind == LeafKind::quantized) {
      return {is_node(leaf) ? dequantized(leaf, number) : at<float>(leaf - 1)};
    } else if constexpr (Kind == LeafKind::indices) {
      return {is_node(leaf) ? index_in(leaf, number) : at<std::int64_t>(leaf - 1)};
    } else {
      const std::uint32_t within = leaf_values + number * sizeof(Stored) * Channels;
      const std::uint64_t offset = is_node(leaf) ? leaf + within : leaf - 1;
      if constexpr (std::is_same_v<Stored, Scalar>) {
        return at<Value>(offset);
      } else {
        return {static_cast<Scalar>(at<Stored>(offset))};
      }
    }
  }

  /// For the CPU to ask for early.
  [[nodiscard]] QFERRY_KERNEL_INLINE const std::byte* memory_of(Place leaf,
                                                                std::uint32_t number) const {
    const bool is_direct = Kind == LeafKind::values && is_node(leaf);
    return grid_.data + leaf + (is_direct ? leaf_values + number * sizeof(Stored) * Channels : 0);
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE Value value_at(Voxel voxel) const {
    return value_of(leaf_at(voxel), voxel);
  }

 private:
  static constexpr std::uint32_t background = nvdb::RootLayout{shape}.background;
  static constexpr std::uint32_t tile_value = nvdb::RootLayout{shape}.tile_value;
  static constexpr std::uint32_t leaf_values = nvdb::leaf_values(shape);

  template <class T>
  [[nodiscard]] QFERRY_KERNEL_INLINE T at(std::uint64_t offset) const {
    return *reinterpret_cast<const T*>(grid_.data + offset);
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE float dequantized(Place place, std::uint32_t number) const {
    const auto& leaf = *reinterpret_cast<const nvdb::QuantizedLeaf*>(grid_.data + place);
    const int log_width = grid_.type == GridType::fp4   ? 2
                          : grid_.type == GridType::fp8 ? 3
                          : grid_.type == GridType::fp16
                              ? 4
                              : leaf.flags >> nvdb::QuantizedLeaf::width_shift;
    const std::uint32_t bit = number << log_width;
    const std::uint32_t code = at<std::uint32_t>(place + sizeof leaf + bit / 32 * 4) >> bit % 32;
    return static_cast<float>(code % (1U << (1 << log_width))) * leaf.quantum + leaf.minimum;
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE std::int64_t index_in(Place place,
                                                           std::uint32_t number) const {
    const auto& leaf = *reinterpret_cast<const nvdb::IndexLeaf*>(grid_.data + place);
    // These kinds have an index for each inactive voxel too.
    if (grid_.type == GridType::index || grid_.type == GridType::index_mask)
      return static_cast<std::int64_t>(leaf.first_index + number);
    const std::uint64_t word = leaf.mask[number / 64];
    const std::uint64_t bit = std::uint64_t{1} << number % 64;
    const auto first = static_cast<std::uint64_t>(first_index_in(leaf, number / 64));
    return (word & bit) != 0 ? static_cast<std::int64_t>(first + bit_count(word & (bit - 1))) : 0;
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE Place upper_of(Voxel voxel) const {
    const std::uint64_t key = key_of_tile(voxel);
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
    if (!is_node(node)) return node;
    const std::uint32_t number = entry_of<AxisBits, ChildBits>(voxel);
    const std::uint64_t entry = node + (Layout::entries + number * Layout::entry_bytes);
    const auto mask = at<std::uint32_t>(node + (Layout::child_mask + number / 32 * 4));
    const auto child = at<std::uint64_t>(entry);
    return (mask >> (number % 32) & 1) != 0 ? node + child : entry | 1;
  }

  GridRef grid_;
};

using IndexTree = Tree<std::int64_t, 1, LeafKind::indices>;

/// Calls `visit` with the std::type_identity of the Tree for `type`. Integers of one size share it.
template <class Visit>
void visit_tree(GridType type, Visit&& visit) {
  using std::type_identity;
  switch (type) {
    case GridType::float64: return visit(type_identity<Tree<double, 1>>{});
    case GridType::vec3f: return visit(type_identity<Tree<float, 3>>{});
    case GridType::vec3d: return visit(type_identity<Tree<double, 3>>{});
    case GridType::vec4f: return visit(type_identity<Tree<float, 4>>{});
    case GridType::vec4d: return visit(type_identity<Tree<double, 4>>{});
    case GridType::half: return visit(type_identity<Tree<Float16, 1>>{});
    case GridType::uint8: return visit(type_identity<Tree<std::uint8_t, 1>>{});
    case GridType::int16: return visit(type_identity<Tree<std::int16_t, 1>>{});
    case GridType::int32:
    case GridType::uint32:
    case GridType::rgba8: return visit(type_identity<Tree<std::int32_t, 1>>{});
    case GridType::int64: return visit(type_identity<Tree<std::int64_t, 1>>{});
    case GridType::fp4:
    case GridType::fp8:
    case GridType::fp16:
    case GridType::fpn: return visit(type_identity<Tree<float, 1, LeafKind::quantized>>{});
    case GridType::index:
    case GridType::on_index:
    case GridType::index_mask:
    case GridType::on_index_mask: return visit(type_identity<IndexTree>{});
    default: return visit(type_identity<Tree<float, 1>>{});
  }
}

}  // namespace qferry::hal
