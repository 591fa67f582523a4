// A grid's active voxels, on the host.
#pragma once

#include <array>
#include <functional>

#include "core/grid/inspect.hpp"

namespace qferry::nvdb {

/// A leaf, or a tile whose voxels are all active.
struct ActiveCube {
  std::array<std::int32_t, 3> origin;
  std::int32_t edge;
  /// Null for a tile.
  const LeafHead* leaf;
};

/// In the order of the tree, for a grid whose nodes are known and sound.
void for_each_active_cube(const GridFacts& facts, const std::byte* grid,
                          const std::function<void(const ActiveCube&)>& visit);

[[nodiscard]] std::uint64_t active_voxels(const ActiveCube& cube);

/// As NanoVDB writes it.
inline constexpr VoxelBox empty_box{{INT32_MAX, INT32_MAX, INT32_MAX},
                                    {INT32_MIN, INT32_MIN, INT32_MIN}};

}  // namespace qferry::nvdb
