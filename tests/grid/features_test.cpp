#include "tests/grid/voxel_sets.hpp"

namespace qferry::test {
namespace {

class GridFeatures : public OnEachDevice {
 protected:
  /// Eighths, which every type holds exactly.
  Rows<double> random_rows(std::int64_t rows, std::int64_t cols) {
    Rows<double> values{{rows, cols}};
    for (double& value : values.values) value = double(random() % 64) / 8 - 4;
    return values;
  }
  Rows<double> random_features(std::int64_t cols) { return random_rows(flat.offsets.back(), cols); }

  /// The features of each of `rows`, and zeros for -1.
  static std::vector<double> taken(const Rows<double>& features, const std::vector<double>& rows) {
    std::vector<double> values;
    for (const double row : rows) {
      for (std::int64_t col = 0; col < features.shape.cols; ++col)
        values.push_back(row < 0 ? 0 : features.row(std::int64_t(row))[col]);
    }
    return values;
  }

  VoxelSets sets = random_sets(random, 150, 4);
  FlatVoxels flat{sets};
  grid::Frames frames{{{0.5, 0.25, 2}, {1, 0, -3}}, {}, {0.125}};
  GridStorage grids = build_sets(stream, sets, frames);
};
INSTANTIATE_TEST_SUITE_P(On, GridFeatures, testing::ValuesIn(tested_devices()), name_after_device);

TEST_P(GridFeatures, IndicesAndNeighborsAreRowsOfTheBatch) {
  for (const int radius : {0, 1, 2}) {
    std::vector<double> expected;
    for (std::size_t row = 0; row < flat.voxels.size(); ++row) {
      const auto [x, y, z] = flat.voxels[row];
      for (const Voxel& near :
           voxels_in({{x - radius, y - radius, z - radius}, {x + radius, y + radius, z + radius}}))
        expected.push_back(double(flat.row_of(flat.grids[row], near)));
    }
    EXPECT_EQ(numbers_in(grid::neighbors(stream, grids, radius)), expected);
  }
  const Voxel last = flat.voxels.back();
  const Rows<std::int64_t> asked{{4, 3},
                                 {last[0], last[1], last[2], last[0], last[1], last[2], last[0],
                                  last[1], last[2], last[0] + (1LL << 32), last[1], last[2]}};
  EXPECT_THAT(numbers_in(grid::index(stream, grids, {asked, {0, 1, 2, 4}})),
              testing::ElementsAre(-1, -1, flat.offsets.back() - 1, -1));
  EXPECT_ERROR(grid::index(stream, grids, asked), InvalidArgument,
               "3 grids, but there are voxels for 1");
}

TEST_P(GridFeatures, SamplesTheirTransposeAndTheirGradientAgreeWithSumsOverCorners) {
  // One near each voxel, and one in the empty grid.
  std::vector<Point> places;
  std::vector<Point> points;
  std::vector<std::size_t> owners = flat.grids;
  std::vector<Voxel> near = flat.voxels;
  owners.insert(owners.begin() + flat.offsets[1], 1);
  near.insert(near.begin() + flat.offsets[1], flat.voxels[0]);
  const std::vector<std::int64_t> offsets{0, flat.offsets[1], flat.offsets[1] + 1,
                                          flat.offsets[3] + 1};
  for (std::size_t i = 0; i < near.size(); ++i) {
    places.emplace_back();
    points.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      places[i][axis] = near[i][axis] + double(random() % 16) / 8 - 1;
      points[i][axis] =
          frames[owners[i]].origin[axis] + places[i][axis] * frames[owners[i]].voxel_size[axis];
    }
  }

  for (const std::int64_t cols : {1, 3, 8}) {
    const Rows<double> features = random_features(cols);
    const Rows<double> values = random_rows(std::ssize(points), cols);
    std::vector<double> samples(values.values.size());
    std::vector<double> sums(features.values.size());
    std::vector<double> slopes(3 * points.size());
    std::vector<double> nearest;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto rounded = [&](double by) {
        const auto down = [&](int axis) { return int(std::floor(places[i][axis] + by)); };
        return Voxel{down(0), down(1), down(2)};
      };
      nearest.push_back(double(flat.row_of(owners[i], rounded(0.5))));
      for (const Voxel& corner : voxels_in({rounded(0), rounded(1)})) {
        const std::int64_t row = flat.row_of(owners[i], corner);
        const auto share = [&](int axis) {
          return 1 - std::abs(places[i][axis % 3] - corner[axis % 3]);
        };
        for (std::int64_t col = 0; col < cols && row >= 0; ++col) {
          const double feature = features.row(row)[col];
          const double value = values.row(i)[col];
          samples[i * cols + col] += share(0) * share(1) * share(2) * feature;
          sums[row * cols + col] += share(0) * share(1) * share(2) * value;
          for (int axis = 0; axis < 3; ++axis) {
            slopes[3 * i + axis] += (corner[axis] > places[i][axis] ? 1 : -1) * share(axis + 1) *
                                    share(axis + 2) * feature * value /
                                    frames[owners[i]].voxel_size[axis];
          }
        }
      }
    }
    const auto check = [&](const ConstView& at, const ConstView& of_voxels,
                           const ConstView& of_points) {
      const Jagged all{at, offsets};
      EXPECT_LE(largest_error(grid::sample(stream, grids, all, of_voxels), samples), 1e-5);
      EXPECT_LE(largest_error(grid::splat(stream, grids, all, of_points), sums), 1e-5);
      EXPECT_LE(largest_error(grid::sample_vjp(stream, grids, all, of_voxels, of_points), slopes),
                1e-3);
      EXPECT_EQ(numbers_in(grid::sample(stream, grids, all, of_voxels, Interpolation::nearest)),
                taken(features, nearest));
    };
    check(rows_of<double>(points), features, values);
    check(rows_of<float>(points), features.as<float>(), values.as<float>());
    check(rows_of<double>(points), features.as<float>(), values);
  }
}

TEST_P(GridFeatures, ABadPointIsABadRowAndAFarOneFindsNothing) {
  const Rows<double> features = random_features(2);
  const Rows<float> points{{2, 3}, {3e38, 0, 0, 0, INFINITY, 0}};
  const Jagged all{points, {0, 0, 0, 2}};
  const Array samples = grid::sample(stream, grids, all, features);
  EXPECT_ERROR(samples.wait(), BadRow, "row 1: a value is infinite");
  std::vector<double> host(4);
  static_cast<void>(copy_into(stream, samples, host_view(host.data(), {2, 2})));
  EXPECT_THAT(host, testing::ElementsAre(0, 0, testing::IsNan(), testing::IsNan()));
  const Array sums = grid::splat(stream, grids, all, Rows<float>{{2, 1}});
  EXPECT_ERROR(grid::with_features(stream, grids, sums), BadRow, "row 1");
  EXPECT_ERROR(grid::world_to_voxel(stream, grids, all).wait(), BadRow, "row 1");
  EXPECT_ERROR(grid::sample(stream, grids, all, random_rows(5, 2)), InvalidArgument, "not 5 x 2");
  EXPECT_ERROR(grid::splat(stream, grids, all, features), InvalidArgument, "each of 2 points");
}

TEST_P(GridFeatures, PoolingAndUpsamplingFollowEachVoxelsParent) {
  const grid::PerAxis factor{2, 3, 1};
  const auto parent_of = [&](const Voxel& voxel) {
    const auto down = [&](int axis) { return int(std::floor(double(voxel[axis]) / factor[axis])); };
    return Voxel{down(0), down(1), down(2)};
  };
  VoxelSets coarse_sets(3);
  for (std::size_t row = 0; row < flat.voxels.size(); ++row)
    coarse_sets[flat.grids[row]].insert(parent_of(flat.voxels[row]));
  const FlatVoxels parents{coarse_sets};
  const Rows<double> features = random_features(2);
  Rows<double> sums{{parents.offsets.back(), 2}};
  std::vector<double> means = sums.values;
  std::vector<double> maxima(means.size(), -HUGE_VAL);
  std::vector<double> rows;
  for (std::size_t row = 0; row < flat.voxels.size(); ++row) {
    const std::int64_t parent = parents.row_of(flat.grids[row], parent_of(flat.voxels[row]));
    rows.push_back(double(parent));
    for (int col = 0; col < 2; ++col) {
      sums.values[2 * parent + col] += features.row(row)[col];
      means[2 * parent + col] += features.row(row)[col] / 6;
      maxima[2 * parent + col] = std::max(maxima[2 * parent + col], features.row(row)[col]);
    }
  }
  const GridStorage coarse = grid::coarsen(stream, grids, factor);
  const auto pooled = [&](grid::Pooling how) {
    return grid::pool(stream, grids, features, coarse, factor, how);
  };
  EXPECT_EQ(numbers_in(pooled(grid::Pooling::sum)), sums.values);
  EXPECT_EQ(numbers_in(pooled(grid::Pooling::max)), maxima);
  EXPECT_LE(largest_error(pooled(grid::Pooling::mean), means), 1e-14);
  EXPECT_EQ(numbers_in(grid::upsample(stream, coarse, sums, grids, factor)), taken(sums, rows));
  EXPECT_ERROR(grid::pool(stream, grids, features, coarse, 2), InvalidArgument,
               "beyond what the factor makes");
}

TEST_P(GridFeatures, DenseVolumesGoThereAndBack) {
  const Rows<double> features = random_features(3);
  const VoxelBox box = grids.info(2).box;
  std::vector<double> rows;
  for (const Voxel& voxel : voxels_in(box)) rows.push_back(double(flat.row_of(2, voxel)));
  EXPECT_EQ(numbers_in(grid::to_dense(stream, grids, 2, features)), taken(features, rows));

  const std::vector<std::array<std::int64_t, 3>> extents{{9, 3, 17}, {4, 0, 4}, {2, 10, 1}};
  Rows<double> volumes = random_rows(9 * 3 * 17 + 20, 2);
  Rows<int> mask{{volumes.shape.rows, 1}};
  for (int& kept : mask.values) kept = int(random() % 2);
  for (const bool is_masked : {false, true}) {
    const auto [made, own] = grid::from_dense(
        stream, volumes, extents, {{}}, is_masked ? std::optional<ConstView>{mask} : std::nullopt);
    for (std::size_t i = 0; i < volumes.values.size() && is_masked; ++i)
      volumes.values[i] *= mask.values[i / 2];
    std::vector<double> back =
        numbers_in(grid::to_dense(stream, made, 0, own, VoxelBox{{}, {8, 2, 16}}));
    for (const double value :
         numbers_in(grid::to_dense(stream, made, 2, own, VoxelBox{{}, {1, 9, 0}})))
      back.push_back(value);
    EXPECT_EQ(back, volumes.values);
    EXPECT_EQ(own.shape().rows,
              is_masked ? std::ranges::count(mask.values, 1) : volumes.shape.rows);
  }
}

TEST_P(GridFeatures, StoredFeaturesAreReadByNanoVdbAndByUs) {
  const std::vector<Voxel> voxels{sets[2].begin(), sets[2].end()};
  const auto check = [&](const auto& features, GridType type) {
    SCOPED_TRACE(name_of(type));
    const GridStorage held = grid::with_features(stream, grids, features);
    const GridStorage back{stream, contents(held)};
    const std::vector<double> own{features.values.begin() + flat.offsets[2] * features.shape.cols,
                                  features.values.end()};
    EXPECT_EQ(back.info(2).type, type);
    EXPECT_EQ(back.info(2).feature_axes, std::vector{features.shape.cols});
    EXPECT_EQ(back.info(0).matrix, grids.info(0).matrix);
    EXPECT_TRUE(holds(back, sets));
    EXPECT_EQ(numbers_in(grid::features(stream, back, 2)), own);
    EXPECT_EQ(numbers_in(back.lookup(stream, 2, rows_of<int>(voxels))), own);
    EXPECT_EQ(grid::features(stream, back, 1).shape(), (Shape{0, features.shape.cols}));
    if (type != GridType::on_index) {
      EXPECT_EQ(upstream::lookup_any(contents(held, 2), voxels), own);
    }
    if (type == GridType::on_index || type == GridType::float32) {
      EXPECT_EQ(upstream::fault_of(contents(held, 0)), "");
    }
  };
  check(random_features(1).as<float>(), GridType::float32);
  check(random_features(3).as<float>(), GridType::vec3f);
  check(random_features(4), GridType::vec4d);
  check(random_features(5), GridType::on_index);
  const Rows<double> reals = random_features(1);
  check(reals.as<int>(), GridType::int32);
  check(reals.as<std::int16_t>(), GridType::on_index);
  EXPECT_ERROR(grid::features(stream, grids, 0), InvalidArgument, "holds no features");
}

TEST_P(GridFeatures, NewValuesKeepAGridsBackgroundAndItsLongName) {
  const std::vector<Voxel> voxels{{-1, 0, 0}, {1, 2, 3}, {1, 2, 4}, {900, 0, 0}};
  const Recipe recipe{.name = std::string(300, 'n'), .voxels = {voxels[0], voxels[1]}};
  for (const upstream::NanoVdb* library : {&new_nanovdb(), &old_nanovdb()}) {
    const GridStorage given{stream, library->build(recipe)};
    const Bytes held = contents(grid::with_features(stream, given, Rows<float>{{2, 1}, {5, 6}}));
    EXPECT_EQ(new_nanovdb().describe(held).name, recipe.name);
    EXPECT_THAT(new_nanovdb().lookup(held, voxels),
                testing::ElementsAre(5, 6, upstream::background, upstream::background));
    EXPECT_ERROR(grid::with_features(stream, given, Rows<float>{{2, 2}}), InvalidArgument,
                 "grid 0: its background is not 0");
  }
}

TEST_P(GridFeatures, ABatchsOwnValuesAreReadInOneCall) {
  const Rows<double> features = random_features(3);
  const GridStorage held = grid::with_features(stream, grids, features).to(stream);
  const Rows<int> voxels = rows_of<int>(flat.voxels);
  EXPECT_EQ(numbers_in(grid::features(stream, held)), features.values);
  EXPECT_EQ(numbers_in(grid::lookup(stream, held, {voxels, flat.offsets})), features.values);
  const Array points = grid::voxel_to_world(stream, held, {voxels, flat.offsets});
  EXPECT_EQ(numbers_in(grid::sample(stream, held, {points, flat.offsets})), features.values);
  const Rows<float> bad{{2, 3}, {0, 0, 0, NAN, 0, 0}};
  EXPECT_ERROR(grid::sample(stream, held, {bad, {0, 1, 1, 2}}, Interpolation::nearest).wait(),
               BadRow, "row 1");
  const GridStorage mixed = GridStorage::merge(stream, {held, {stream, built({})}});
  EXPECT_ERROR(grid::features(stream, mixed), InvalidArgument, "grid 3 gives rows of 1 float32");
}

}  // namespace
}  // namespace qferry::test
