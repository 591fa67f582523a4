// Times building and dilating index grids beside NanoVDB's own tools, which take a grid at a time.
#include <nanovdb/cuda/DeviceBuffer.h>

#include <cstdio>

#include "bench/grid/support.hpp"
#include "tests/support/vendor.hpp"

// NanoVDB's tools are for nvcc alone, and clang-tidy reads this file too.
#ifdef __CUDACC__
#include <nanovdb/tools/cuda/DilateGrid.cuh>
#include <nanovdb/tools/cuda/PointsToGrid.cuh>
#endif

namespace qferry::bench {
namespace {

using Index = nanovdb::ValueOnIndex;
using Built = nanovdb::GridHandle<nanovdb::cuda::DeviceBuffer>;

// On the default stream, where NanoVDB's dilation launches one kernel whichever stream it is given.
Built build_with_nanovdb(const nanovdb::Coord* voxels, std::size_t count);
Built dilate_with_nanovdb(const Built& grid);
#ifdef __CUDACC__
Built build_with_nanovdb(const nanovdb::Coord* voxels, std::size_t count) {
  return nanovdb::tools::cuda::voxelsToGrid<Index>(voxels, count);
}
Built dilate_with_nanovdb(const Built& grid) {
  nanovdb::tools::cuda::DilateGrid<Index> dilation{grid.deviceGrid<Index>()};
  dilation.setOperation(nanovdb::tools::morphology::NN_FACE_EDGE_VERTEX);
  return dilation.getHandle();
}
#endif

/// On the surface of a sphere around the origin, with repeats.
std::vector<std::int32_t> voxels_on_sphere(std::int64_t count, float radius) {
  std::mt19937 random{3};
  std::normal_distribution<float> normal;
  std::vector<std::int32_t> voxels;
  for (std::int64_t row = 0; row < count; ++row) {
    const Point point{normal(random), normal(random), normal(random)};
    const float scale = radius / std::hypot(point[0], point[1], point[2]);
    for (const float coordinate : point)
      voxels.push_back(static_cast<std::int32_t>(std::lround(coordinate * scale)));
  }
  return voxels;
}

/// The masks and the first indices of the leaves, which say all that a grid holds.
void require_same_leaves(const GridStorage& ours, std::vector<Built>& theirs) {
  const GridStorage host = ours.to(Stream{Device::cpu()});
  const GridAccess access = host.access(host.stream());
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    theirs[i].deviceDownload();
    const auto& own = nanovdb_grid<Index>(access, i)->tree();
    const auto& other = theirs[i].grid<Index>()->tree();
    const auto* first = own.getFirstLeaf();
    const auto are_same = [](const auto& a, const auto& b) {
      return a.origin() == b.origin() && a.valueMask() == b.valueMask() &&
             a.firstOffset() == b.firstOffset();
    };
    if (!std::equal(first, first + own.nodeCount(0), other.getFirstLeaf(),
                    other.getFirstLeaf() + other.nodeCount(0), are_same))
      throw Error{"the grids that were timed are not NanoVDB's"};
  }
}

void time_job(const Stream& stream, std::int64_t grids, std::int64_t each, float radius,
              double target) {
  const std::vector<std::int32_t> on_host = voxels_on_sphere(grids * each, radius);
  const Array voxels{stream, host_view(on_host.data(), {grids * each, 3})};
  std::vector<std::int64_t> offsets;
  for (std::int64_t i = 0; i <= grids; ++i) offsets.push_back(i * each);
  const auto access = voxels.access<const std::int32_t>(stream);
  const auto* coordinates = reinterpret_cast<const nanovdb::Coord*>(access.data());

  const auto compare = [&](const char* job, auto ours, auto one_of_theirs) {
    const auto theirs = [&] {
      std::vector<Built> built;
      built.reserve(grids);
      for (std::int64_t i = 0; i < grids; ++i) built.push_back(one_of_theirs(i));
      return built;
    };
    const double ms = alone_ms(stream, ours);
    const double peer = alone_ms(stream, theirs, grids > 1 ? 5 : 41);
    std::printf("| %s %ld of %ld points | %.3f | %.3f | %.2f | %g%s |\n", job, grids, each, ms,
                peer, peer / ms, target, peer >= target * ms ? "" : " MISSED");
    std::pair results{ours(), theirs()};
    stream.sync();
    require_same_leaves(results.first, results.second);
    return results;
  };
  const auto built = compare(
      "build",
      [&] {
        return grid::from_voxels(stream, {voxels, offsets});
      },
      [&](std::int64_t i) { return build_with_nanovdb(coordinates + i * each, each); });
  compare(
      "dilate", [&] { return grid::dilate(stream, built.first); },
      [&](std::int64_t i) { return dilate_with_nanovdb(built.second[i]); });
}

void run() {
  const Stream stream = Stream::legacy_default(Device::open("cuda"));
  std::puts("\n| Index grids | ms | NanoVDB ms | Times as fast | Target |\n|---|---|---|---|---|");
  time_job(stream, 1, 10'000'000, 500, 1.25);
  time_job(stream, 256, 20'000, 30, 50);
}

}  // namespace
}  // namespace qferry::bench

int main() try { qferry::bench::run(); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
