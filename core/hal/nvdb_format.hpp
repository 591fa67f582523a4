// A NanoVDB grid's header, and what its type says of its nodes.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "core/hal/nvdb_nodes.hpp"
#include "qferry/dtype.hpp"
#include "qferry/grid_info.hpp"

namespace qferry::nvdb {

static_assert(std::endian::native == std::endian::little);

/// "NanoVDB" and a digit. Grids and files both began with the old one.
enum class Magic : std::uint64_t {
  old = 0x304244566f6e614e,
  grid = 0x314244566f6e614e,
  file = 0x324244566f6e614e,
};

constexpr std::uint32_t make_version(std::uint32_t minor) { return 32U << 21 | minor << 10; }
constexpr bool is_compatible(std::uint32_t version) { return version >> 21 == 32; }
[[nodiscard]] std::string version_text(std::uint32_t version);

inline constexpr std::uint32_t long_name_flag = 1;
inline constexpr std::uint32_t breadth_first_flag = 32;
inline constexpr std::uint32_t level_set_class = 1;
inline constexpr std::uint32_t index_class = 8;
inline constexpr std::uint32_t tensor_class = 9;

/// From voxels to the world: `matrix` x voxel + `origin`.
template <class Real>
struct Map {
  Real matrix[9];
  Real inverse[9];
  Real origin[3];
  Real taper;
};

/// The lengths of the map's columns. The header's own field is wrong for a rotated grid.
[[nodiscard]] std::array<double, 3> voxel_size_of(const Map<double>& map);

/// Indexes the tree's arrays.
enum Level : std::uint8_t { leaf, lower, upper, root };

/// A grid's first bytes: its own header, and then its tree's.
struct Header {
  Magic magic;
  std::uint32_t head_checksum;
  std::uint32_t tail_checksum;
  std::uint32_t version;
  std::uint32_t flags;
  std::uint32_t index;
  std::uint32_t count;
  std::uint64_t bytes;
  std::array<char, 256> name;
  Map<float> float_map;
  Map<double> double_map;
  std::array<double, 6> world_box;
  std::array<double, 3> voxel_size;
  std::uint32_t grid_class;
  GridType type;
  std::uint64_t blind_offset;
  std::uint32_t blind_count;
  std::uint32_t spare;
  std::uint64_t index_count;  // of an index grid, with the background's
  std::uint64_t last_spare;
  std::array<std::uint64_t, 4> node_offsets;  // from their own start
  std::array<std::uint32_t, 3> node_counts;
  std::array<std::uint32_t, 3> tile_counts;
  std::uint64_t active_voxels;

  [[nodiscard]] std::uint64_t first_node(Level level) const {
    return offsetof(Header, node_offsets) + node_offsets.at(level);
  }
  /// The end of the tree's room: blind data comes behind it.
  [[nodiscard]] std::uint64_t tree_end() const { return blind_count > 0 ? blind_offset : bytes; }
};
static_assert(sizeof(Header) == 736 && offsetof(Header, node_offsets) == 672);

/// Describes one array of data that the tree does not know.
struct BlindEntry {
  static constexpr std::uint32_t name_class = 3;
  static constexpr std::uint32_t channel_class = 4;

  std::uint64_t offset;  // from the entry's start
  std::uint64_t count;
  std::uint32_t value_bytes;  // flags before 32.6
  std::uint32_t semantic;
  std::uint32_t data_class;
  GridType type;
  std::array<char, 256> name;
};
static_assert(sizeof(BlindEntry) == 288);

struct TreeLayout {
  RootLayout root;
  InnerLayout upper;
  InnerLayout lower;
  /// They differ for FpN, whose leaves each choose their bits.
  std::uint64_t min_leaf_bytes;
  std::uint64_t max_leaf_bytes;
};
/// Unset for a type whose nodes we do not know.
[[nodiscard]] std::optional<TreeLayout> tree_layout(GridType type);

/// A value as a row of an array.
struct ValueForm {
  DType dtype;
  std::int64_t cols;
};
/// What a grid of this type gives for a voxel. Unset if we do not read its values.
[[nodiscard]] std::optional<ValueForm> value_form(GridType type);

/// Whether its values are places in an array that lies beside the tree.
constexpr bool is_index(GridType type) {
  return type >= GridType::index && type <= GridType::on_index_mask;
}

template <class T>
[[nodiscard]] T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace qferry::nvdb
