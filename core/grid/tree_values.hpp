// Puts rows of features into a tree on the host, as the values of its active voxels.
#pragma once

#include "core/grid/inspect.hpp"

namespace qferry::nvdb {

/// Writes a plain grid's tree again into the zeros at `grid`, as `header` lays it out. For an index
/// grid it takes no rows.
void copy_tree(const GridFacts& plain, const std::byte* source, const Header& header,
               std::byte* grid, const std::byte* rows);

/// Whether a grid of values has no active tile, so that each active voxel has a value of its own.
[[nodiscard]] bool has_only_leaves(const GridFacts& facts, const std::byte* grid);
/// In `grid`, which is a copy of such a `source`.
void replace_active_values(const GridFacts& facts, const std::byte* source, std::byte* grid,
                           const std::byte* rows);

}  // namespace qferry::nvdb
