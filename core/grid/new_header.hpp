// The headers of grids that we make.
#pragma once

#include "core/grid/placement.hpp"

namespace qferry::detail {

/// Of an index grid without nodes, and without checksums.
[[nodiscard]] nvdb::Header new_header(const Placement& placement, const VoxelBox& box);

/// Sets the size and the offsets for the header's type and node counts, and for one root tile for
/// each upper node.
void lay_out_nodes(nvdb::Header& header);

}  // namespace qferry::detail
