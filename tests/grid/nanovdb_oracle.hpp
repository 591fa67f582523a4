// NanoVDB's own library, behind plain types, so that two versions of it fit into one program.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "qferry/grid_info.hpp"

namespace qferry::test::upstream {

using Bytes = std::vector<std::byte>;
using Voxel = std::array<std::int32_t, 3>;
using Point = std::array<double, 3>;

enum class Checksum : std::uint8_t { off, head, full };

struct Recipe {
  GridType type = GridType::float32;
  std::string name = "grid";
  Checksum checksum = Checksum::full;
  /// Active, each with a value of its own.
  std::vector<Voxel> voxels = {{1, 2, 3}};
  double voxel_size = 1;

  // For the new version alone.
  Point origin = {};
  bool is_turned = false;
  bool has_statistics = true;
  /// One of each level, at x = 64, 256 and 4096.
  bool has_tiles = false;
  std::size_t blind_bytes = 0;
  /// For an index grid: whether it has indices for statistics and tiles, and a channel of floats.
  bool has_gaps = true;
  bool has_channel = false;
};
inline constexpr double background = -7;

struct Description {
  std::string name;
  GridType type;
  std::uint64_t bytes;
  std::uint32_t index;
  std::uint32_t count;
  std::uint32_t blind_count;
  bool has_long_name;
  std::uint64_t active_voxels;
  double voxel_size;
  Checksum checksum;
  bool checksum_is_right;
};

/// Of the root without tiles, a root's tile, an upper node, a lower one, and a leaf's fixed part.
struct NodeSizes {
  GridType type;
  std::array<std::size_t, 5> bytes;
};

/// A `grid` is the bytes of one, and `grids` those of several end to end. A codec is NanoVDB's
/// number.
struct NanoVdb {
  Bytes (*build)(const Recipe& recipe);
  Description (*describe)(const Bytes& grid);
  /// Each component of each value.
  std::vector<double> (*lookup)(const Bytes& grid, const std::vector<Voxel>& voxels);
  std::vector<double> (*sample)(const Bytes& grid, const std::vector<Point>& points);
  std::vector<NodeSizes> (*node_sizes)();
  /// Each of `segments` is grids; for the old version, only one.
  void (*write)(const std::string& path, const std::vector<Bytes>& segments, int codec);
  /// All of a file's grids, end to end.
  Bytes (*read)(const std::string& path);
  Bytes (*read_named)(const std::string& path, const std::string& name);
};

/// OpenVDB 12's or later.
const NanoVdb& new_nanovdb();
/// OpenVDB 10's or earlier, which has the old magic number and checksums.
const NanoVdb& old_nanovdb();

// By the new version.
/// What its validator finds wrong with an index grid or a float one, checksums included.
std::string fault_of(const Bytes& grid);
/// As NanoVdb::lookup, for more types. An index grid gives its channel's values if it has one.
std::vector<double> lookup_any(const Bytes& grid, const std::vector<Voxel>& voxels);
Bytes merge(const std::vector<Bytes>& batches);
std::vector<Bytes> split(const Bytes& grids);
/// With OpenVDB 11's version and checksums, whose blocks start at the first upper node.
Bytes as_of_openvdb_11(const Bytes& grid);
/// With that many more bytes at its end, and checksums to match.
Bytes lengthen(const Bytes& grid, std::size_t bytes);

}  // namespace qferry::test::upstream
