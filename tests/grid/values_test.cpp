#include <cmath>

#include "core/hal/nvdb_format.hpp"
#include "tests/grid/support.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(GridValues);

constexpr std::array sampled_types{GridType::float32, GridType::float64, GridType::vec3f};
constexpr std::array read_types{GridType::float32, GridType::float64, GridType::vec3f,
                                GridType::int32};
constexpr std::array further_types{GridType::fp4,   GridType::fp8,     GridType::fp16,
                                   GridType::fpn,   GridType::vec3d,   GridType::vec4f,
                                   GridType::int64, GridType::on_index};

/// Where leaves, lower nodes and upper nodes meet, and the edges of each level's tile.
const std::vector<Voxel> corners{{0, 0, 0},       {8, 16, 24}, {128, 8, 3}, {3, -128, 128},
                                 {5, 4096, 2},    {64, 0, 0},  {72, 8, 8},  {256, 0, 0},
                                 {384, 128, 128}, {4096, 0, 0}};

std::vector<Voxel> voxels_around(const std::vector<Voxel>& centres, int reach) {
  std::vector<Voxel> voxels;
  for (const auto& [x, y, z] : centres) {
    for (int i = 0; i < 8 * reach * reach * reach; ++i) {
      const int side = 2 * reach;
      voxels.push_back(
          {x + i / side / side - reach, y + i / side % side - reach, z + i % side - reach});
    }
  }
  return voxels;
}

Recipe seams(GridType type) {
  return {.type = type,
          .voxels = voxels_around({corners.begin(), corners.begin() + 5}, 2),
          .has_tiles = true};
}

TEST(GridFormat, NodeSizesAreNanoVdbs) {
  for (const upstream::NanoVdb* library : {&new_nanovdb(), &old_nanovdb()}) {
    for (const auto& [type, bytes] : library->node_sizes()) {
      const nvdb::TreeLayout layout = nvdb::tree_layout(type).value();
      EXPECT_THAT(
          bytes, testing::ElementsAre(layout.root.tiles, layout.root.tile_bytes, layout.upper.bytes,
                                      layout.lower.bytes, layout.min_leaf_bytes))
          << name_of(type);
    }
  }
}

TEST_P(GridValues, LookupEqualsNanoVdbs) {
  std::vector<Voxel> voxels = voxels_around(corners, 3);
  voxels.push_back({INT32_MAX, INT32_MIN, 0});
  for (const GridType type : read_types) {
    const Bytes grid = built(seams(type));
    const GridStorage storage{stream, joined({assorted_grids()[2], grid})};
    const Array values = storage.lookup(stream, 1, rows_of<std::int32_t>(voxels));
    EXPECT_EQ(values.shape(), (Shape{std::ssize(voxels), type == GridType::vec3f ? 3 : 1}));
    EXPECT_EQ(largest_error(values, new_nanovdb().lookup(grid, voxels)), 0) << name_of(type);
  }
}

TEST_P(GridValues, EveryFurtherTypeIsReadAsNanoVdbReadsIt) {
  const std::vector<Voxel> voxels = voxels_around(corners, 2);
  const VoxelBox box{{-3, -2, -9}, {66, 1, 4}};
  std::vector<Voxel> high = voxels;
  std::vector<Point> points;
  for (std::size_t i = 0; i < voxels.size(); ++i) {
    high[i][i % 3] += 1;
    points.push_back({double(voxels[i][0]), double(voxels[i][1]), double(voxels[i][2])});
    points.back()[i % 3] += 0.75;
  }
  for (const GridType type : further_types) {
    SCOPED_TRACE(name_of(type));
    Recipe recipe = seams(type);
    recipe.has_channel = true;
    const Bytes grid = built(recipe);
    const GridStorage storage{stream, grid};
    const double bound = 1e-4;  // a device may fuse a code's product and sum
    std::vector<double> expected = upstream::lookup_any(grid, voxels);
    EXPECT_LE(largest_error(storage.lookup(stream, 0, rows_of<int>(voxels)), expected), bound);
    EXPECT_LE(
        largest_error(storage.to_dense(stream, 0, box), upstream::lookup_any(grid, voxels_in(box))),
        bound);
    if (type == GridType::int64) continue;
    const std::vector<double> above = upstream::lookup_any(grid, high);
    const auto at = rows_of<double>(points);
    EXPECT_LE(largest_error(storage.sample(stream, 0, at, Interpolation::nearest), above), bound);
    for (std::size_t i = 0; i < above.size(); ++i) expected[i] += 0.75 * (above[i] - expected[i]);
    EXPECT_LE(largest_error(storage.sample(stream, 0, at), expected), bound);
  }
}

TEST_P(GridValues, WideIntegersKeepEveryBit) {
  constexpr std::size_t type_at = offsetof(nvdb::Header, type);
  const Bytes grid = changed(built({.type = GridType::int32, .checksum = Checksum::off}), type_at,
                             GridType::uint32);
  EXPECT_THAT(numbers_in(GridStorage{stream, grid}.lookup(stream, 0, Rows<int>{{1, 3}})),
              testing::ElementsAre(0x1p32 + upstream::background));
  const Rows<std::int64_t> large{{1, 1}, {INT64_MAX - 1}};
  const Rows<int> voxel{{1, 3}, {1, 2, 3}};
  const HostArray back = grid::with_features(stream, grid::from_voxels(stream, voxel), large)
                             .to(stream)
                             .lookup(stream, 0, voxel)
                             .to_host();
  EXPECT_EQ(back.values<std::int64_t>()[0], INT64_MAX - 1);
}

TEST_P(GridValues, AGridWithoutStatisticsGetsItsBoxFromItsNodes) {
  const GridStorage storage{
      stream,
      built({.voxels = {{-1, 5, 2}, {3, 2, 9}}, .has_statistics = false, .has_tiles = true})};
  EXPECT_EQ(storage.info(0).box, (VoxelBox{{-1, 0, 0}, {71, 7, 9}}));  // with the active tile
}

TEST_P(GridValues, AVoxelBeyond32BitsIsBackgroundAndDoesNotWrap) {
  const GridStorage storage{stream, built({.voxels = {{1, 2, 3}}})};
  const Rows<std::int64_t> voxels{{2, 3}, {1 + (1LL << 32), 2, 3, 1, 2, INT64_MIN}};
  EXPECT_THAT(numbers_in(storage.lookup(stream, 0, voxels)), testing::Each(upstream::background));
  const Rows<float> points{{2, 3}, {0x1p32, 2, 3, 1, -3e38, 3}};
  EXPECT_THAT(numbers_in(storage.sample(stream, 0, points)), testing::Each(upstream::background));
}

TEST_P(GridValues, SamplesAgreeWithNanoVdbsAcrossEverySeam) {
  std::vector<Point> points;
  for (const auto& [x, y, z] : voxels_around(corners, 3)) {
    // Fractions that float32 holds exactly, and at times none.
    const auto fraction = [&] { return static_cast<double>(random() % 16) / 16; };
    points.push_back({x + fraction(), y + fraction(), z + fraction()});
  }
  for (const GridType type : sampled_types) {
    const Bytes grid = built(seams(type));
    const GridStorage storage{stream, grid};
    const std::vector<double> expected = new_nanovdb().sample(grid, points);
    const double bound = type == GridType::float64 ? 1e-12 : 1e-4;  // of values up to 200
    EXPECT_LE(largest_error(storage.sample(stream, 0, rows_of<float>(points)), expected), bound);
    EXPECT_LE(largest_error(storage.sample(stream, 0, rows_of<double>(points)), expected), bound);
  }
}

TEST_P(GridValues, SamplesFollowAScaledTurnedAndShiftedMap) {
  std::uniform_real_distribution<float> near{-0.5F, 0.5F};
  std::vector<Point> points(2000);
  for (Point& point : points) point = {1 + near(random), near(random) - 2, 0.5F + near(random)};
  for (const GridType type : sampled_types) {
    const Bytes grid = built({.type = type,
                              .voxels = voxels_around({{0, 0, 0}}, 4),
                              .voxel_size = 0.1,
                              .origin = {1, -2, 0.5},
                              .is_turned = true});
    const GridStorage storage{stream, grid};
    const std::vector<double> expected = new_nanovdb().sample(grid, points);
    ASSERT_LT(std::count(expected.begin(), expected.end(), upstream::background),
              expected.size() / 2);
    EXPECT_LE(largest_error(storage.sample(stream, 0, rows_of<double>(points)), expected),
              type == GridType::float64 ? 1e-11 : 1e-4);
    EXPECT_LE(largest_error(storage.sample(stream, 0, rows_of<float>(points)), expected), 1e-3);
  }
}

TEST_P(GridValues, PointsMayHaveAnyRealTypeAndStrides) {
  const Bytes grid = built({.voxels = {{1, 2, 3}, {4, 5, 6}}});
  const GridStorage storage{stream, grid};
  const std::vector<double> expected = new_nanovdb().lookup(grid, {{1, 2, 3}, {4, 5, 6}});
  const std::vector<std::uint8_t> columns{1, 4, 2, 5, 3, 6};
  const auto on_host = host_view(columns.data(), {2, 3}, Strides{1, 2});
  EXPECT_EQ(numbers_in(storage.sample(stream, 0, on_host)), expected);
  const Array array{stream, host_view(std::span{columns})};
  const auto access = array.access<const std::uint8_t>(stream);
  const auto on_device = device_view(device, access.data(), {2, 3}, Strides{1, 2});
  EXPECT_EQ(numbers_in(storage.sample(stream, 0, on_device)), expected);
  EXPECT_EQ(numbers_in(storage.lookup(stream, 0, on_device)), expected);
  EXPECT_EQ(storage.sample(stream, 0, Rows<float>{{0, 3}}).to_host().shape(), (Shape{0, 1}));
}

TEST_P(GridValues, APointThatIsNotFiniteIsABadRow) {
  const GridStorage storage{stream, built({.type = GridType::vec3f})};
  const Array values =
      storage.sample(stream, 0, Rows<double>{{3, 3}, {9, 9, 9, 0, INFINITY, 0, NAN, 0, 0}});
  EXPECT_ERROR(values.wait(), BadRow, "row 1: a value is infinite");
  EXPECT_ERROR(values.to(stream).to_host(), BadRow, "row 1");
  std::vector<float> host(9);
  static_cast<void>(copy_into(stream, values, host_view(host.data(), {3, 3})));
  EXPECT_THAT(std::span{host}.first(3), testing::Each(upstream::background));
  EXPECT_THAT(std::span{host}.last(6), testing::Each(testing::IsNan()));
}

TEST_P(GridValues, DenseExportStartsAtTheBoxsMinimum) {
  for (const GridType type : read_types) {
    const Bytes grid = built({.type = type, .voxels = {{-1, 0, 0}, {3, 9, 20}, {0, 1, -3}}});
    EXPECT_EQ(largest_error(GridStorage{stream, grid}.to_dense(stream, 0),
                            new_nanovdb().lookup(grid, voxels_in({{-1, 0, -3}, {3, 9, 20}}))),
              0);
    const Bytes tiled = built(seams(type));
    const GridStorage storage{stream, tiled};
    for (const VoxelBox box :
         {VoxelBox{{-3, -2, -9}, {260, 9, 4}}, VoxelBox{{4095, 0, 7}, {4096, 0, 7}},
          VoxelBox{{0, 0, INT32_MAX - 9}, {1, 1, INT32_MAX}}}) {
      EXPECT_EQ(largest_error(storage.to_dense(stream, 0, box),
                              new_nanovdb().lookup(tiled, voxels_in(box))),
                0);
    }
  }
}

TEST_P(GridValues, WhatCannotBeReadIsNamed) {
  const GridStorage storage{
      stream, joined({assorted_grids()[2], assorted_grids()[3], built({.type = GridType::int32})})};
  const Rows<float> points{{1, 3}};
  EXPECT_EQ(storage.to_dense(stream, 0).shape(), (Shape{0, 1}));
  EXPECT_THAT(numbers_in(storage.sample(stream, 0, points)),
              testing::ElementsAre(upstream::background));
  EXPECT_ERROR(storage.sample(stream, 1, points), InvalidArgument,
               "grid 1 is an index grid that holds no features");
  EXPECT_ERROR(storage.sample(stream, 2, points), InvalidArgument, "cannot be interpolated");
  EXPECT_ERROR(storage.sample(stream, 3, points), InvalidArgument, "no grid 3");
  EXPECT_ERROR(storage.sample(stream, 0, Rows<float>{{3, 2}}), InvalidArgument,
               "not 3 x 2 float32");
  EXPECT_ERROR(storage.lookup(stream, 0, points), InvalidArgument, "voxels are integers");
  const Bytes of_points =
      changed(assorted_grids()[3], offsetof(nvdb::Header, type), GridType::vec3u8);
  EXPECT_ERROR(GridStorage(stream, of_points).to_dense(stream, 0), InvalidArgument, "holds Vec3u8");
  const VoxelBox all{{INT32_MIN, INT32_MIN, INT32_MIN}, {INT32_MAX, INT32_MAX, INT32_MAX}};
  EXPECT_ERROR(storage.to_dense(stream, 0, all), InvalidArgument, "too large");
}

}  // namespace
}  // namespace qferry::test
