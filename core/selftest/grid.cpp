#include "qferry/grid.hpp"

#include <numeric>

#include "core/hal/nvdb_format.hpp"
#include "core/selftest/checks.hpp"

namespace qferry::selftest {
namespace {

/// Linear, so that interpolation gives it exactly.
double field(double x, double y, double z) { return 64 * x + 8 * y + z; }

/// A float grid of one leaf, at the origin, which holds field().
std::vector<std::byte> one_leaf() {
  const nvdb::TreeLayout layout = nvdb::tree_layout(GridType::float32).value();
  const std::uint64_t root = sizeof(nvdb::Header);
  const std::uint64_t upper = root + layout.root.tiles + layout.root.tile_bytes;
  const std::uint64_t lower = upper + layout.upper.bytes;
  const std::uint64_t leaf = lower + layout.lower.bytes;
  std::vector<std::byte> grid(leaf + layout.min_leaf_bytes);
  const auto put = [&](std::uint64_t at, const auto& value) {
    std::memcpy(&grid.at(at), &value, sizeof value);
  };

  auto header = nvdb::load<nvdb::Header>(grid.data());
  header.magic = nvdb::Magic::grid;
  header.head_checksum = header.tail_checksum = ~0U;
  header.version = nvdb::make_version(9);
  header.count = 1;
  header.bytes = grid.size();
  header.type = GridType::float32;
  for (const int diagonal : {0, 4, 8}) {
    header.float_map.matrix[diagonal] = header.float_map.inverse[diagonal] = 1;
    header.double_map.matrix[diagonal] = header.double_map.inverse[diagonal] = 1;
  }
  constexpr std::uint64_t tree = offsetof(nvdb::Header, node_offsets);
  header.node_offsets = {leaf - tree, lower - tree, upper - tree, root - tree};
  header.node_counts = {1, 1, 1};
  put(0, header);

  put(root + nvdb::RootLayout::tile_count, std::uint32_t{1});
  put(root + layout.root.tiles + nvdb::RootLayout::tile_child, upper - root);
  put(upper + layout.upper.child_mask, std::uint64_t{1});
  put(upper + layout.upper.entries, lower - upper);
  put(lower + layout.lower.child_mask, std::uint64_t{1});
  put(lower + layout.lower.entries, leaf - lower);
  for (std::uint64_t voxel = 0; voxel < nvdb::leaf_voxels; ++voxel)
    put(leaf + nvdb::leaf_values({4, 4, 4}) + 4 * voxel, static_cast<float>(voxel));
  return grid;
}

void check_grids(Device device) {
  const Stream stream{device};
  const GridStorage one{stream, one_leaf()};
  const GridStorage two = GridStorage::merge(stream, {one, one});

  Table points = Table::random({300, 3});
  for (double& place : points.values) place = 3.5 + 3 * place;
  const std::vector<std::int32_t> voxels{points.values.begin(), points.values.end()};
  Table at_points{{300, 1}};
  Table at_voxels{{300, 1}};
  for (std::int64_t i = 0; i < points.shape.rows; ++i) {
    at_points.at(i, 0) = field(points.at(i, 0), points.at(i, 1), points.at(i, 2));
    at_voxels.at(i, 0) = field(voxels[3 * i], voxels[3 * i + 1], voxels[3 * i + 2]);
  }
  for (const DType real : {DType::float32, DType::float64})
    require_close(two.sample(stream, 1, points.to(stream, real)), at_points, "sampling");
  require_close(two.lookup(stream, 1, host_view(voxels.data(), points.shape)), at_voxels, "lookup");

  Table all{{nvdb::leaf_voxels, 1}};
  std::iota(all.values.begin(), all.values.end(), 0);
  require_close(two.to_dense(stream, 1, VoxelBox{{0, 0, 0}, {7, 7, 7}}), all, "the dense export");
}

}  // namespace

void add_grid_checks(Checks& checks, Device device) {
  checks.push_back({"grids", [=] { check_grids(device); }});
}

}  // namespace qferry::selftest
