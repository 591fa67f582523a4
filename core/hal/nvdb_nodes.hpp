// Where things lie in a NanoVDB tree: a root, upper nodes of 32^3 lower ones, lower nodes of 16^3
// leaves, and leaves of 8^3 voxels. Kernels include this, so it holds only constants.
#pragma once

#include <cstdint>

namespace qferry::nvdb {

inline constexpr std::uint64_t alignment = 32;

constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t to = alignment) {
  return (bytes + to - 1) / to * to;
}

/// The size and the alignment of a value, and the size of the mean and the deviation of many.
struct ValueShape {
  std::uint64_t bytes;
  std::uint64_t align;
  std::uint64_t statistic_bytes;

  /// The end of `values` values and the two statistics, when they start at `begin` or later.
  [[nodiscard]] constexpr std::uint64_t summary_end(std::uint64_t begin, int values) const {
    const std::uint64_t values_end = round_up(begin, align) + values * bytes;
    return round_up(round_up(values_end, statistic_bytes) + 2 * statistic_bytes);
  }
};

/// A header, and then tiles. A tile whose child offset is 0 has a value instead.
struct RootLayout {
  static constexpr std::uint64_t tile_count = 24;
  static constexpr std::uint64_t tile_child = 8;  // behind the key, and from the root's start
  static constexpr std::uint64_t tile_is_active = 16;

  constexpr explicit RootLayout(ValueShape value)
      : value_bytes{value.bytes},
        background{round_up(28, value.align)},
        tiles{value.summary_end(28, 3)},
        tile_value{round_up(20, value.align)},
        tile_bytes{round_up(tile_value + value.bytes)} {}

  std::uint64_t value_bytes;
  std::uint64_t background;
  std::uint64_t tiles;
  std::uint64_t tile_value;
  std::uint64_t tile_bytes;
};

/// An entry is a value or, where the child mask has its bit, an offset from the node's start.
struct InnerLayout {
  static constexpr std::uint64_t value_mask = 32;

  constexpr InnerLayout(ValueShape value, int axis_bits)
      : entry_count{std::uint64_t{1} << (3 * axis_bits)},
        child_mask{value_mask + entry_count / 8},
        entries{value.summary_end(child_mask + entry_count / 8, 2)},
        entry_bytes{round_up(value.bytes, 8)},
        bytes{entries + entry_count * entry_bytes} {}

  std::uint64_t entry_count;
  std::uint64_t child_mask;
  std::uint64_t entries;
  std::uint64_t entry_bytes;
  std::uint64_t bytes;
};

inline constexpr int leaf_axis_bits = 3;
inline constexpr int lower_axis_bits = 4;
inline constexpr int upper_axis_bits = 5;
/// The voxels along a node's edge, in bits.
inline constexpr int lower_edge_bits = leaf_axis_bits + lower_axis_bits;
inline constexpr int upper_edge_bits = lower_edge_bits + upper_axis_bits;
inline constexpr std::uint64_t leaf_voxels = 512;

/// In a leaf that holds its values as they are.
constexpr std::uint64_t leaf_values(ValueShape value) { return value.summary_end(80, 2); }

/// In the flags of a grid and of a node.
inline constexpr std::uint8_t has_box_flag = 2;

/// How a lower or an upper node starts. Its place is known only from its box.
struct InnerHead {
  std::int32_t box_min[3];
  std::int32_t box_max[3];
  std::uint64_t flags;
};

/// How every leaf starts. Word x of the mask has bit 8 y + z for an active voxel.
struct alignas(16) LeafHead {
  std::int32_t box_min[3];
  std::uint8_t box_extent[3];
  std::uint8_t flags;
  std::uint64_t mask[8];
};

struct IndexLeaf : LeafHead {
  static constexpr int prefix_bits = 9;

  std::uint64_t first_index;
  /// For each word of the mask but the first, how many voxels come before it.
  std::uint64_t prefix_sums;
};
static_assert(sizeof(IndexLeaf) == 96);

/// A voxel's value is `minimum` + its code x `quantum`. The codes follow.
struct QuantizedLeaf : LeafHead {
  /// The highest bits of an FpN leaf's flags are the logarithm of its codes' width.
  static constexpr int width_shift = 5;

  float minimum;
  float quantum;
  std::uint16_t statistics[4];
};
static_assert(sizeof(QuantizedLeaf) == 96);

}  // namespace qferry::nvdb
