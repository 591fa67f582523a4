#include "core/hal/nvdb_format.hpp"
#include "tests/grid/voxel_sets.hpp"
#include "tests/support/gate.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(GridBuild);

/// With each voxel in place of those from `first(v)` to `last(v)` along each axis.
template <class First, class Last>
VoxelSets each_replaced(const VoxelSets& sets, First first, Last last) {
  VoxelSets result(sets.size());
  for (std::size_t grid = 0; grid < sets.size(); ++grid) {
    for (const auto& [x, y, z] : sets[grid]) {
      const std::vector<Voxel> box = voxels_in(
          {{first(x, 0), first(y, 1), first(z, 2)}, {last(x, 0), last(y, 1), last(z, 2)}});
      result[grid].insert(box.begin(), box.end());
    }
  }
  return result;
}

TEST_P(GridBuild, TheTreesAreNanoVdbsByteForByte) {
  VoxelSets sets = random_sets(random, 400, 20);
  const std::vector<Voxel> full = voxels_in({{8, 0, -8}, {15, 7, -1}});
  sets.emplace_back(full.begin(), full.end());
  // So far apart that one key cannot order them.
  sets.push_back({{INT32_MIN, 5, INT32_MAX - 1},
                  {INT32_MAX - 1, INT32_MIN, 0},
                  {0, INT32_MAX - 1, INT32_MIN},
                  {0, 0, 5000},
                  {0, 0, -5000},
                  {0, 1, 5000}});
  for (const VoxelSets& batch : {VoxelSets{sets.begin(), sets.end() - 1}, sets}) {
    const GridStorage grids = build_sets(stream, batch, {{0.25, {1, 2, -3}, "grid"}});
    ASSERT_TRUE(holds(grids, batch));
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Bytes ours = contents(grids, i);
      EXPECT_EQ(upstream::fault_of(ours), "") << i;
      if (batch[i].empty()) continue;
      const Bytes theirs = built({.type = GridType::on_index,
                                  .voxels = {batch[i].begin(), batch[i].end()},
                                  .voxel_size = 0.25,
                                  .origin = {1, 2, -3},
                                  .has_gaps = false});
      const auto part = [](const Bytes& grid, std::size_t begin, std::size_t end) {
        return Bytes{grid.data() + begin, grid.data() + std::min(end, grid.size())};
      };
      for (const auto& [begin, end] :
           {std::pair{offsetof(nvdb::Header, world_box), offsetof(nvdb::Header, blind_offset)},
            std::pair{offsetof(nvdb::Header, node_offsets), SIZE_MAX}}) {
        EXPECT_TRUE(same_bytes(part(ours, begin, end), part(theirs, begin, end)))
            << "grid " << i << " from byte " << begin;
      }
    }
  }
}

TEST_P(GridBuild, APointGoesToTheNearestCentreAndAHalfGoesUp) {
  const grid::Frames frames{{{0.5, 1, 2}, {1, 0, -1}}, {}, {0.1}};
  const std::vector<Point> points{
      {1.25, -0.5, 0}, {0.75, 0.5, -2.01}, {1.3, -0.4, 1}, {-409.7, 0, 0}};
  const VoxelSets expected{{{1, 0, 1}, {0, 1, -1}}, {}, {{-4097, 0, 0}}};
  const std::vector<std::int64_t> offsets{0, 3, 3, 4};
  const GridStorage grids = grid::from_points(stream, {rows_of<double>(points), offsets}, frames);
  EXPECT_TRUE(holds(grids, expected));
  EXPECT_TRUE(
      holds(grid::from_points(stream, {rows_of<float>(points), offsets}, frames), expected));
  EXPECT_EQ(grids.info(0).voxel_size, (std::array{0.5, 1.0, 2.0}));
  EXPECT_EQ(grids.info(0).box, (VoxelBox{{0, 0, -1}, {1, 1, 1}}));

  const Array in_voxels = grid::world_to_voxel(stream, grids, {rows_of<double>(points), offsets});
  EXPECT_LE(
      largest_error(in_voxels, {0.5, -0.5, 0.5, -0.5, 0.5, -0.505, 0.6, -0.4, 1, -4097, 0, 0}),
      1e-9);
  EXPECT_LE(largest_error(grid::voxel_to_world(stream, grids, {in_voxels, offsets}),
                          rows_of<double>(points).values),
            1e-12);
}

TEST_P(GridBuild, PointsOnFacesAreRoundedInTheirOwnPrecision) {
  constexpr double size = 0.05;
  constexpr double origin = 0.3;
  Rows<float> points{{3000, 3}};
  VoxelSet expected;
  for (std::size_t row = 0; row < 3000; ++row) {
    Voxel voxel{};
    for (int axis = 0; axis < 3; ++axis) {
      const auto point = points.values[3 * row + axis] =
          float(origin + (double(random() % 100) + 0.5) * size);
      const volatile float product = point * float(1 / size);
      voxel[axis] = int(std::floor(product + float(-origin / size) + 0.5F));
    }
    expected.insert(voxel);
  }
  const GridStorage grids = grid::from_points(stream, points, {{size, origin}});
  EXPECT_TRUE(holds(grids, {expected}));
  const Rows<float> ones{{std::ssize(expected), 1}, std::vector(expected.size(), 1.0F)};
  const GridStorage held = grid::with_features(stream, grids, ones).to(stream);
  EXPECT_THAT(numbers_in(held.sample(stream, 0, points, Interpolation::nearest)), testing::Each(1));
}

TEST_P(GridBuild, DilatingCoarseningAndRefiningAgreeWithSets) {
  const VoxelSets sets = random_sets(random, 30, 14);
  const GridStorage grids = build_sets(stream, sets, {{0.5, 1, "kept"}});
  const VoxelSets few = random_sets(random, 1, 8);
  for (const int radius : {0, 1, 2, 8, 9}) {
    const VoxelSets& source = radius > 2 ? few : sets;
    EXPECT_TRUE(holds(grid::dilate(stream, build_sets(stream, source), radius),
                      each_replaced(
                          source, [&](int v, int) { return v - radius; },
                          [&](int v, int) { return v + radius; })))
        << radius;
  }
  for (const grid::PerAxis<int> factor : {grid::PerAxis{2}, {3, 1, 5}, {4, 18, 1}}) {
    const auto parent = [&](int v, int axis) { return int(std::floor(double(v) / factor[axis])); };
    const GridStorage coarse = grid::coarsen(stream, grids, factor);
    EXPECT_TRUE(holds(coarse, each_replaced(sets, parent, parent)));
    const GridStorage fine = grid::refine(stream, grids, factor);
    EXPECT_TRUE(holds(fine, each_replaced(
                                sets, [&](int v, int axis) { return v * factor[axis]; },
                                [&](int v, int axis) { return (v + 1) * factor[axis] - 1; })));
    for (int axis = 0; axis < 3; ++axis) {
      const double f = factor[axis];
      EXPECT_DOUBLE_EQ(coarse.info(2).voxel_size[axis], 0.5 * f);
      EXPECT_DOUBLE_EQ(coarse.info(2).origin[axis], 1 + (f - 1) * 0.5 / 2);
      EXPECT_DOUBLE_EQ(fine.info(2).origin[axis], 1 - (f - 1) * (0.5 / f) / 2);
    }
    EXPECT_EQ(fine.info(0).name, "kept");
    EXPECT_TRUE(holds(grid::unite(stream, grid::coarsen(stream, fine, factor), grids), sets));
  }
}

TEST_P(GridBuild, PruningAndUnitingAgreeWithSets) {
  VoxelSets sets = random_sets(random, 300, 9);
  const FlatVoxels flat{sets};
  const GridStorage grids = build_sets(stream, sets);
  Rows<std::uint8_t> mask{{1, std::ssize(flat.voxels)}};
  VoxelSets kept(3);
  for (std::size_t row = 0; row < flat.voxels.size(); ++row) {
    mask.values[row] = flat.voxels[row][0] >= 0 && random() % 3 == 0 ? 7 : 0;
    if (mask.values[row] != 0) kept[flat.grids[row]].insert(flat.voxels[row]);
  }
  EXPECT_TRUE(holds(grid::prune(stream, grids, mask), kept));
  EXPECT_TRUE(holds(grid::prune(stream, grids, Rows<int>{mask.shape}), VoxelSets(3)));

  VoxelSets others = random_sets(random, 100, 30);
  std::swap(others[0], others[1]);
  const GridStorage both = grid::unite(stream, grids, build_sets(stream, others));
  for (std::size_t i = 0; i < 3; ++i) sets[i].merge(others[i]);
  EXPECT_TRUE(holds(both, sets));
}

TEST_P(GridBuild, OtherToolsGridsGiveTheirActiveVoxelsWithTheirTiles) {
  const std::vector<Voxel> voxels{{-1, 0, 0}, {9, 9, 9}, {1, 2, 3}};
  const GridStorage grids{stream, joined({built({.voxels = voxels, .has_tiles = true}),
                                          built({.type = GridType::fpn, .voxels = voxels})})};
  VoxelSets sets(2, {voxels.begin(), voxels.end()});
  for (const Voxel& voxel : voxels_in({{64, 0, 0}, {71, 7, 7}})) sets[0].insert(voxel);
  EXPECT_TRUE(holds(grids, sets));
  EXPECT_TRUE(holds(grid::dilate(stream, grids, 0), sets));
  EXPECT_EQ(numbers_in(grid::features(stream, grids, 0)),
            new_nanovdb().lookup(contents(grids, 0), {sets[0].begin(), sets[0].end()}));
}

TEST_P(GridBuild, AnIndexGridWithGapsKeepsItsOwnRows) {
  const std::vector<Voxel> voxels{{-1, 0, 0}, {1, 2, 3}, {9, 9, 9}, {64, 1, 1}, {5, 5, 5}};
  Recipe recipe{.type = GridType::on_index,
                .voxels = {voxels.begin(), voxels.begin() + 3},
                .has_tiles = true};
  const Bytes bare = built(recipe);
  recipe.has_channel = true;
  const Bytes with_channel = built(recipe);
  const GridStorage grids{stream, with_channel};
  std::vector<double> rows = upstream::lookup_any(bare, voxels);
  for (double& row : rows) row -= 1;
  ASSERT_EQ(numbers_in(grid::index(stream, grids, rows_of<int>(voxels))), rows);
  const std::int64_t count = grid::offsets(grids).back();
  EXPECT_EQ(count + 1, read_at<std::int64_t>(bare, offsetof(nvdb::Header, index_count)));

  std::vector<Voxel> listed(count, {INT32_MIN, INT32_MIN, INT32_MIN});
  for (int i = 0; i < 3; ++i) listed[std::size_t(rows[i])] = voxels[i];
  EXPECT_EQ(numbers_in(grid::voxels(stream, grids)), rows_of<double>(listed).values);
  const GridStorage saved = grid::with_features(stream, grids, grid::features(stream, grids, 0));
  const std::vector<Voxel> active{voxels.begin(), voxels.begin() + 4};
  EXPECT_EQ(upstream::lookup_any(contents(saved), active),
            upstream::lookup_any(with_channel, active));
}

TEST_P(GridBuild, BuiltGridsSurviveFilesAndBytes) {
  const VoxelSets sets = random_sets(random, 50, 9);
  const GridStorage grids = build_sets(stream, sets, {{1, 0, "a"}, {1, 0, "b"}, {1, 0, "a"}});
  const ScratchFolder folder;
  grids.write(folder.path("a.nvdb"), GridCodec::zip);
  for (const Bytes& grid : upstream::split(new_nanovdb().read(folder.path("a.nvdb")))) {
    EXPECT_EQ(upstream::fault_of(grid), "");
    EXPECT_EQ(new_nanovdb().describe(grid).checksum, Checksum::full);
  }
  EXPECT_TRUE(holds(GridStorage::from_bytes(stream, bytes_in(folder.read("a.nvdb"))), sets));
  EXPECT_TRUE(holds(GridStorage::from_bytes(stream, contents(grids, 2)), {sets[2]}));
  EXPECT_ERROR(GridStorage::from_bytes(stream, contents(grids, 0)), InvalidArgument, "cut short");
  EXPECT_EQ(grids.memory().shape(), (Shape{1, std::int64_t(grids.bytes())}));
  EXPECT_EQ(grids.find("b"), 1U);
  EXPECT_ERROR(grids.find("a"), InvalidArgument, "grids 0 and 2 are both named 'a'");
  EXPECT_ERROR(grids.find("c"), InvalidArgument, "among 3 grids: 'a', 'b', 'a'");
}

TEST_P(GridBuild, NothingMakesEmptyGrids) {
  const GridStorage none = grid::from_points(stream, Jagged::join(stream, {}), {{}});
  EXPECT_TRUE(holds(grid::dilate(stream, none), {}));
  const GridStorage empty = grid::from_points(stream, Rows<float>{{0, 3}}, {{}});
  EXPECT_TRUE(holds(grid::refine(stream, empty, 2), VoxelSets(1)));
  EXPECT_THAT(numbers_in(grid::sample(stream, empty, Rows<float>{{1, 3}}, Rows<float>{{0, 2}})),
              testing::ElementsAre(0, 0));
  EXPECT_EQ(upstream::fault_of(contents(grid::with_features(stream, empty, Rows<float>{{0, 1}}))),
            "");
}

TEST_P(GridBuild, JoinedRowsTakeATypeThatHoldsThemAll) {
  const Rows<int> whole{{1, 3}, {1, 2, 3}};
  const Rows<double> none{{0, 0}};
  const Jagged same = Jagged::join(stream, {whole, none, whole});
  EXPECT_EQ(same.rows.dtype(), DType::int32);
  EXPECT_THAT(same.offsets, testing::ElementsAre(0, 1, 1, 2));
  const Array wide{stream,
                   Jagged::join(stream, {whole, Rows<std::uint32_t>{{1, 3}, {~0U, 0, 1}}}).rows};
  EXPECT_EQ(wide.dtype(), DType::int64);
  EXPECT_THAT(numbers_in(wide), testing::ElementsAre(1, 2, 3, ~0U, 0, 1));
  const Array real{stream, Jagged::join(stream, {Rows<double>{{1, 3}, {0.5, 0, 0}}, whole}).rows};
  EXPECT_THAT(numbers_in(real), testing::ElementsAre(0.5, 0, 0, 1, 2, 3));
  EXPECT_ERROR(Jagged::join(stream, {whole, Rows<float>{{1, 3}}}), InvalidArgument,
               "give them one type");
  EXPECT_ERROR(Jagged::join(stream, {whole, Rows<int>{{1, 2}}}), InvalidArgument,
               "grid 1 are 1 x 2");
}

TEST_P(GridBuild, MistakesAreNamed) {
  const auto from = [&](const Jagged& points, const grid::Frames& frames = {{}}) {
    return grid::from_points(stream, points, frames);
  };
  const Rows<float> bad{{3, 3}, {0, 0, 0, 1, 1, 1, 1, NAN, 1}};
  EXPECT_ERROR(from({bad, {0, 1, 1, 3}}), BadRow, "row 2 (row 1 of grid 2): a value is NaN");
  EXPECT_ERROR(from(Rows<float>{{1, 3}, {0, 3e8, 0}}, {{0.1}}), BadRow,
               "row 0: its voxel lies beyond");
  EXPECT_ERROR(grid::from_voxels(stream, Rows<std::int64_t>{{1, 3}, {1LL << 31, 0, 0}}), BadRow,
               "32-bit");
  EXPECT_ERROR(grid::from_voxels(stream, bad), InvalidArgument, "voxels are integers");
  EXPECT_ERROR(from({bad, {0, 2}}), InvalidArgument, "offsets must rise from 0 to");
  EXPECT_ERROR(from({bad, {0, 4, 3}}), InvalidArgument, "offsets must rise from 0 to");
  EXPECT_ERROR(from(Rows<float>{{3, 2}}), InvalidArgument, "not 3 x 2 float32");
  EXPECT_ERROR(from(bad, {{0}}), InvalidArgument, "a voxel size is positive");
  EXPECT_ERROR(from(bad, {{1, NAN}}), InvalidArgument, "an origin");
  EXPECT_ERROR(from(bad, {{}, {}}), InvalidArgument, "2 frames for 1 grid");
  EXPECT_ERROR(from(bad, {{1, 0, std::string(256, 'n')}}), InvalidArgument, "255 bytes");

  const GridStorage edge = build_sets(stream, {{{INT32_MAX - 1, 0, 0}}});
  EXPECT_EQ(grid::dilate(stream, edge).info(0).box.max[0], INT32_MAX);
  EXPECT_ERROR(grid::dilate(stream, edge, 2), InvalidArgument, "grid 0 would reach beyond");
  EXPECT_ERROR(grid::refine(stream, edge, 2), InvalidArgument, "grid 0 would reach beyond");
  EXPECT_ERROR(grid::dilate(stream, edge, -1), InvalidArgument, "a radius is from 0");
  EXPECT_ERROR(grid::coarsen(stream, edge, 0), InvalidArgument, "a factor is from 1");
  EXPECT_ERROR(grid::prune(stream, edge, Rows<int>{{2, 1}}), InvalidArgument, "each of 1 voxel");
  EXPECT_ERROR(grid::prune(stream, edge, Rows<float>{{1, 1}}), InvalidArgument, "1 x 1 float32");
  EXPECT_ERROR(grid::unite(stream, edge, grid::coarsen(stream, edge, 2)), InvalidArgument,
               "grid 0 has another voxel size");
}

TEST_P(GridBuild, ScatteredPointsAreRefusedBeforeTheirGridsAreAllocated) {
  Rows<int> voxels{{std::int64_t(device.memory_bytes() / 300'000 + 1), 3}};
  for (int row = 0; row < voxels.shape.rows; ++row) {
    voxels.values[3 * row] = row % 4096 * 4096;
    voxels.values[3 * row + 1] = row / 4096 * 4096;
  }
  EXPECT_ERROR(grid::from_voxels(stream, voxels), OutOfMemory, "the voxel size may be too small");
}

TEST_P(GridBuild, TheHostWaitsOnceToBuildAndNotToUseTheGrids) {
  const Stream other{device};
  const VoxelSets sets = random_sets(random, 20, 9);
  const FlatVoxels flat{sets};
  const Array voxels{stream, rows_of<int>(flat.voxels)};
  const auto use = [&](const GridStorage& grids) {
    return grid::sample(other, grids, {voxels, flat.offsets}, grid::voxels(stream, grids));
  };
  use(build_sets(stream, sets)).wait();  // a first use may wait for the device

  const std::uint64_t syncs = checker_counts().host_syncs;
  std::optional grids = grid::from_voxels(stream, {voxels, flat.offsets});
  Gate gate{stream};
  const Array found = use(*grids);
  grids.reset();
  EXPECT_EQ(checker_counts().host_syncs - syncs, is_checker(device) ? 1U : 0U);
  EXPECT_TRUE(is_held(other));
  gate.open();
  EXPECT_EQ(numbers_in(found), rows_of<double>(flat.voxels).values);
}

}  // namespace
}  // namespace qferry::test
