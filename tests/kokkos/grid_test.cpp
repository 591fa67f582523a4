#include "qferry/kokkos_grids.hpp"
#include "tests/kokkos/support.hpp"

namespace qferry::test {
namespace {

using GridSpace = Kokkos::DefaultExecutionSpace;
using testing::ElementsAre;

/// Rows of an array, by a kernel of the space.
template <class T>
std::vector<T> read_by_kernel(const GridSpace& space, const Array& array) {
  const Kokkos::View<T**, Kokkos::LayoutRight, GridSpace> copy("copy", array.shape().rows,
                                                               array.shape().cols);
  {
    const auto access = kokkos::access<const T>(space, array);
    copy_by_kernel(space, copy, access.view());
  }
  const auto host = host_copy_of(copy);
  return {host.data(), host.data() + host.size()};
}

/// The count of active voxels, which a grid's header holds at byte 728.
std::uint64_t count_by_kernel(const GridSpace& space, const GridStorage& grids, std::size_t index) {
  const auto access = kokkos::access(space, grids);
  const auto* words = static_cast<const std::uint64_t*>(access.data(index));
  std::uint64_t count = 0;
  Kokkos::parallel_reduce(
      Kokkos::RangePolicy<GridSpace>(space, 0, 1),
      KOKKOS_LAMBDA(int, std::uint64_t& sum) { sum += words[728 / 8]; }, count);
  return count;
}

TEST(KokkosGrids, FromViewsOfPointsToFeaturesAndBack) {
  namespace views = kokkos::grid;
  const GridSpace space;
  const kokkos::Offsets offsets{0, 2, 3};
  const auto points =
      view_holding<GridSpace, Kokkos::LayoutLeft>({{3, 3}, {0.125, 0, 0, 0.5, 0, 0, -1, 2, 3}});
  const auto features = view_holding<GridSpace>({{3, 1}, {4, 8, 16}});
  const auto column = Kokkos::subview(features, Kokkos::ALL, 0);
  const auto doubles = [&](const Array& array) { return read_by_kernel<double>(space, array); };

  const GridStorage grids = views::from_points(space, points, {{0.5}}, offsets);
  EXPECT_THAT(doubles(views::sample(space, grids, points, column, offsets)), ElementsAre(5, 8, 16));
  EXPECT_THAT(doubles(views::splat(space, grids, points, features, offsets)),
              ElementsAre(3, 9, 16));
  EXPECT_EQ(doubles(views::sample_vjp(space, grids, points, features, features, offsets))[0], 32);
  EXPECT_EQ(doubles(views::world_to_voxel(space, grids, points, offsets))[0], 0.25);
  EXPECT_EQ(doubles(views::voxel_to_world(space, grids, points, offsets))[8], 1.5);
  EXPECT_THAT(doubles(views::to_dense(space, grids, 0, features)), ElementsAre(4, 8));
  const GridStorage held =
      views::with_features(space, grids, features).to(kokkos::stream_of(space));
  EXPECT_THAT(doubles(views::sample(space, held, points, Interpolation::nearest, offsets)),
              ElementsAre(4, 8, 16));

  const Stream stream = kokkos::stream_of(space);
  EXPECT_EQ(count_by_kernel(space, grid::dilate(stream, grids), 0), 36U);
  const GridStorage coarse = grid::coarsen(stream, grids, 2);
  const Array pooled = views::pool(space, grids, features, coarse, 2, grid::Pooling::sum);
  EXPECT_THAT(doubles(views::upsample(space, coarse, pooled, grids, 2)), ElementsAre(12, 12, 16));
}

TEST(KokkosGrids, FromViewsOfVoxelsAndVolumes) {
  namespace views = kokkos::grid;
  const GridSpace space;
  const auto voxels =
      view_holding<GridSpace, Kokkos::LayoutRight, int>({{2, 3}, {1, 0, 0, -1, 0, 0}});
  const auto mask = view_holding<GridSpace, Kokkos::LayoutRight, int>({{2, 1}, {0, 1}});
  const GridStorage kept = views::prune(space, views::from_voxels(space, voxels), mask);
  EXPECT_THAT(read_by_kernel<std::int64_t>(space, views::index(space, kept, voxels)),
              ElementsAre(0, -1));
  EXPECT_THAT(read_by_kernel<std::int64_t>(space, views::lookup(space, kept, voxels)),
              ElementsAre(1, 0));
  EXPECT_THAT(read_by_kernel<int>(space, views::from_dense(space, mask, {{1, 2, 1}}).features),
              ElementsAre(0, 1));
}

}  // namespace
}  // namespace qferry::test
