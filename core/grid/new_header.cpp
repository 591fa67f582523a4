#include "core/grid/new_header.hpp"

#include <algorithm>
#include <cmath>

#include "core/grid/checksum.hpp"

namespace qferry::detail {
namespace {

/// NanoVDB takes the voxels to reach from their indices to the next.
std::array<double, 6> world_box_of(const nvdb::Map<double>& map, const VoxelBox& box) {
  std::array<double, 6> world{};
  for (int axis = 0; axis < 3; ++axis) {
    world.at(axis) = world.at(3 + axis) = map.origin[axis];
    for (int k = 0; k < 3; ++k) {
      const double low = map.matrix[3 * axis + k] * box.min.at(k);
      const double high = map.matrix[3 * axis + k] * (box.max.at(k) + 1.0);
      world.at(axis) += std::min(low, high);
      world.at(3 + axis) += std::max(low, high);
    }
  }
  return world;
}

}  // namespace

nvdb::Header new_header(const Placement& placement, const VoxelBox& box) {
  nvdb::Header header;
  std::memset(&header, 0, sizeof header);
  // The oldest version with today's checksums, and the magic number that every reader takes.
  header.magic = nvdb::Magic::old;
  header.version = nvdb::make_version(7);
  header.head_checksum = header.tail_checksum = nvdb::no_checksum;
  header.flags = nvdb::breadth_first_flag;
  header.count = 1;
  header.grid_class = nvdb::index_class;
  header.type = GridType::on_index;
  std::ranges::copy(placement.name, header.name.begin());

  const nvdb::Map<double>& map = header.double_map = placement.map;
  const auto narrow = [](double value) { return static_cast<float>(value); };
  std::ranges::transform(map.matrix, header.float_map.matrix, narrow);
  std::ranges::transform(map.inverse, header.float_map.inverse, narrow);
  std::ranges::transform(map.origin, header.float_map.origin, narrow);
  header.float_map.taper = narrow(map.taper);
  header.voxel_size = nvdb::voxel_size_of(map);

  constexpr double far = std::numeric_limits<double>::max();
  header.world_box = {far, far, far, -far, -far, -far};
  if (box.min[0] <= box.max[0]) {
    header.flags |= nvdb::has_box_flag;
    header.world_box = world_box_of(map, box);
  }
  return header;
}

void lay_out_nodes(nvdb::Header& header) {
  constexpr std::uint64_t tree = offsetof(nvdb::Header, node_offsets);
  const nvdb::TreeLayout layout = nvdb::tree_layout(header.type).value();
  const std::array node_bytes{layout.min_leaf_bytes, layout.lower.bytes, layout.upper.bytes};
  header.node_offsets[nvdb::root] = sizeof header - tree;
  header.bytes =
      sizeof header + layout.root.tiles + header.node_counts[nvdb::upper] * layout.root.tile_bytes;
  for (const nvdb::Level level : {nvdb::upper, nvdb::lower, nvdb::leaf}) {
    const std::uint64_t count = header.node_counts.at(level);
    header.node_offsets.at(level) = count > 0 ? header.bytes - tree : 0;
    header.bytes += count * node_bytes.at(level);
  }
  header.blind_offset = header.bytes;
}

}  // namespace qferry::detail
