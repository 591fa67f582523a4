// Where a grid lies in the world.
#pragma once

#include <string>
#include <vector>

#include "core/grid/batch.hpp"
#include "core/hal/index_grid.hpp"
#include "qferry/grid_build.hpp"

namespace qferry::detail {

/// A Frame, which may also be rotated or sheared, as other tools' grids are.
struct Placement {
  nvdb::Map<double> map;
  std::string name;
};

/// Throws InvalidArgument.
[[nodiscard]] std::vector<Placement> placements_of(const grid::Frames& frames, std::size_t grids);
[[nodiscard]] std::vector<Placement> placements_of(const GridBatch& batch);

[[nodiscard]] hal::Affine to_voxels(const nvdb::Map<double>& map);
[[nodiscard]] hal::Affine to_world(const nvdb::Map<double>& map);

/// Of the same grid with voxels that are `times` / `over` as large, whose faces stay where they
/// are.
[[nodiscard]] nvdb::Map<double> rescaled(nvdb::Map<double> map, grid::PerAxis<int> times,
                                         grid::PerAxis<int> over);

using AxisRules = std::array<hal::AxisRule, 3>;
/// From a voxel to the coarse one that it falls into, and to the fine ones that fall into it.
[[nodiscard]] AxisRules to_parents(grid::PerAxis<int> factor);
[[nodiscard]] AxisRules to_children(grid::PerAxis<int> factor);
/// To those within a radius. Throws InvalidArgument.
[[nodiscard]] AxisRules to_neighbors(int radius);

/// Throws InvalidArgument.
void require_factor(grid::PerAxis<int> factor);
/// Throws InvalidArgument unless each grid of `coarse` lies as its twin in `fine` would, coarsened.
void require_same_place(const GridBatch& fine, const GridBatch& coarse, grid::PerAxis<int> factor);

}  // namespace qferry::detail
