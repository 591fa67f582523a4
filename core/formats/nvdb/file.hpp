// A .nvdb file is a run of segments: a header, each grid's metadata and name, and then the grids.
#pragma once

#include <array>
#include <cstdint>

#include "core/hal/nvdb_format.hpp"
#include "qferry/grid.hpp"

namespace qferry::nvdb {

struct SegmentHeader {
  Magic magic;
  std::uint32_t version;
  std::uint16_t grid_count;
  std::uint16_t codec;  // as in GridCodec
};
static_assert(sizeof(SegmentHeader) == 16);

struct FileMetadata {
  std::uint64_t grid_bytes;
  std::uint64_t stored_bytes;
  std::uint64_t name_hash;
  std::uint64_t active_voxels;
  GridType type;
  std::uint32_t grid_class;
  std::array<double, 6> world_box;
  VoxelBox box;
  std::array<double, 3> voxel_size;
  std::uint32_t name_bytes;  // with the closing zero
  std::array<std::uint32_t, 3> node_counts;
  std::uint32_t root_count;
  std::array<std::uint32_t, 3> tile_counts;
  std::uint16_t codec;
  std::uint16_t blind_count;
  std::uint32_t version;
};
static_assert(sizeof(FileMetadata) == 176);

}  // namespace qferry::nvdb
