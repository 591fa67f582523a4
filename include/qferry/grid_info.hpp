#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "qferry/api.hpp"

namespace qferry {

/// What a grid's voxels hold, with NanoVDB's numbers. A grid may have a number that is not listed.
enum class GridType : std::uint32_t {
  unknown = 0,
  float32 = 1,
  float64 = 2,
  int16 = 3,
  int32 = 4,
  int64 = 5,
  vec3f = 6,
  vec3d = 7,
  mask = 8,
  half = 9,
  uint32 = 10,
  boolean = 11,
  rgba8 = 12,
  fp4 = 13,
  fp8 = 14,
  fp16 = 15,
  fpn = 16,
  vec4f = 17,
  vec4d = 18,
  index = 19,
  on_index = 20,
  index_mask = 21,
  on_index_mask = 22,
  point_index = 23,
  vec3u8 = 24,
  vec3u16 = 25,
  uint8 = 26,
};

/// NanoVDB's name for it: "float", "Vec3f", "OnIndex".
[[nodiscard]] QFERRY_API std::string name_of(GridType type);

/// Voxels from `min` to `max`, both included. It is empty if `max` is the lower on any axis.
struct VoxelBox {
  std::array<std::int32_t, 3> min;
  std::array<std::int32_t, 3> max;
  friend bool operator==(const VoxelBox&, const VoxelBox&) = default;
};

/// What a grid's checksum covers.
enum class GridChecksum : std::uint8_t { off, head, full };

/// Later releases may append fields.
struct GridInfo {
  std::string name;
  GridType type;
  std::size_t bytes;
  std::uint64_t active_voxels;
  /// Around the active voxels. Empty if the grid stores none and was adopted on a GPU.
  VoxelBox box;
  /// The lengths of `matrix`'s columns.
  std::array<double, 3> voxel_size;
  /// A voxel lies in the world at `matrix`, which is row-major, times its index, plus `origin`.
  std::array<double, 9> matrix = {};
  std::array<double, 3> origin = {};
  /// NanoVDB's, such as "32.7.0".
  std::string version = {};
  GridChecksum checksum = GridChecksum::off;
  bool is_level_set = false;
  /// The shape of one voxel's features, such as {3}; empty for a single number, and unset for none.
  std::optional<std::vector<std::int64_t>> feature_axes = std::nullopt;
};

/// Where a grid lies among others, in bytes.
struct GridPlace {
  std::size_t offset;
  std::size_t bytes;
  GridType type;
  friend bool operator==(const GridPlace&, const GridPlace&) = default;
};

}  // namespace qferry
