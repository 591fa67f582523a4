#include <algorithm>
#include <numeric>

#include "core/base/text.hpp"
#include "core/selftest/checks.hpp"
#include "qferry/error.hpp"
#include "qferry/grid_features.hpp"

namespace qferry::selftest {
namespace {

/// Linear, so that interpolation gives it exactly.
double field(double x, double y, double z) { return 64 * x + 8 * y + z; }

/// The voxels of one leaf at the origin, with field() as their features.
grid::Featured one_leaf(const Stream& stream) {
  Table volume{{512, 1}};
  std::iota(volume.values.begin(), volume.values.end(), 0);
  return grid::from_dense(stream, volume.to(stream, DType::float32), {{8, 8, 8}});
}

/// Within that leaf.
Table some_points() {
  Table points = Table::random({300, 3});
  for (double& place : points.values) place = 3.5 + 3 * place;
  return points;
}

void require_count(const GridStorage& grids, std::int64_t voxels, std::string_view what) {
  if (grid::offsets(grids).back() == voxels) return;
  throw Error{
      detail::concat(what, " gives ", grid::offsets(grids).back(), " voxels, not ", voxels)};
}

void check_building(Device device) {
  const Stream stream{device};
  // Two cubes of 2 voxels a side, each of which lies in eight root tiles. The points repeat.
  Table points{{600, 3}};
  for (std::int64_t row = 0; row < points.shape.rows; ++row) {
    for (int axis = 0; axis < 3; ++axis) points.at(row, axis) = (row >> axis & 1) != 0 ? 0.1 : -0.4;
  }
  const GridStorage cubes = grid::from_points(stream, {points, {0, 100, 600}}, {{0.5}});
  require_count(cubes, 16, "building");
  const GridStorage grown = grid::dilate(stream, cubes);
  require_count(grown, 128, "dilation");
  const Array voxels = grid::voxels(stream, grown);
  Table rows{{128, 1}};
  std::iota(rows.values.begin(), rows.values.end(), 0);
  const Array found = grid::index(stream, grown, {voxels, grid::offsets(grown)});
  const HostArray on_host = found.to_host();
  if (!std::ranges::equal(on_host.values<std::int64_t>(), rows.values))
    throw Error{"the voxels do not lead back to their rows"};
  require_count(grid::prune(stream, grown, found), 127, "pruning");
}

void check_features(Device device) {
  const Stream stream{device};
  const auto [leaf, features] = one_leaf(stream);
  Table points = some_points();
  Table ones{{300, 1}};
  Table samples{{300, 1}};
  Table slopes{{300, 3}};
  for (std::int64_t i = 0; i < points.shape.rows; ++i) {
    ones.at(i, 0) = 1;
    samples.at(i, 0) = field(points.at(i, 0), points.at(i, 1), points.at(i, 2));
    for (int axis = 0; axis < 3; ++axis) slopes.at(i, axis) = 64 >> 3 * axis;
  }
  require_close(grid::sample(stream, leaf, points, features), samples, "sampling features");
  require_close(grid::sample_vjp(stream, leaf, points.to(stream, DType::float32), features, ones),
                slopes, "the points' gradient");
  Table total{{1, 1}};
  total.at(0, 0) = 300;
  require_close(grid::pool(stream, leaf, grid::splat(stream, leaf, points, ones),
                           grid::coarsen(stream, leaf, 8), 8, grid::Pooling::sum),
                total, "splatting");
}

void check_grids(Device device) {
  const Stream stream{device};
  const auto [leaf, features] = one_leaf(stream);
  const GridStorage one = grid::with_features(stream, leaf, features).to(stream);
  const GridStorage two = GridStorage::merge(stream, {one, one});

  Table points = some_points();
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

  Table all{{512, 1}};
  std::iota(all.values.begin(), all.values.end(), 0);
  require_close(two.to_dense(stream, 1, VoxelBox{{0, 0, 0}, {7, 7, 7}}), all, "the dense export");
}

}  // namespace

void add_grid_checks(Checks& checks, Device device) {
  checks.push_back({"grids", [=] { check_grids(device); }});
  checks.push_back({"building grids", [=] { check_building(device); }});
  checks.push_back({"grid features", [=] { check_features(device); }});
}

}  // namespace qferry::selftest
