// Times trilinear samples on one thread of the CPU, beside NanoVDB's sampler.
#include <nanovdb/math/SampleFromVoxels.h>

#include <cstdio>

#include "bench/grid/support.hpp"

namespace qferry::bench {
namespace {

template <bool Caches>
std::vector<float> sample_with_nanovdb(const nanovdb::FloatGrid& grid,
                                       const std::vector<Point>& points) {
  const auto accessor = grid.getAccessor();
  const nanovdb::math::SampleFromVoxels<decltype(accessor), 1, Caches> sampler{accessor};
  std::vector<float> values;
  values.reserve(points.size());
  for (const auto& [x, y, z] : points)
    values.push_back(sampler(grid.worldToIndexF(nanovdb::Vec3f{x, y, z})));
  return values;
}

void time_samples(const Handle& handle, const char* order, const std::vector<Point>& points) {
  const Stream stream{Device::cpu()};
  const GridStorage storage = storage_of(stream, handle);
  const nanovdb::FloatGrid& grid = *handle.grid<float>();
  const auto ours = [&] {
    return storage.sample(stream, 0, host_view(points.front().data(), {std::ssize(points), 3}));
  };
  const HostArray found = ours().to_host();
  if (!std::ranges::equal(found.values<float>(), sample_with_nanovdb<false>(grid, points),
                          [](float a, float b) { return std::abs(a - b) < 1e-4F; })) {
    throw Error{"the samples that were timed are not NanoVDB's"};
  }

  constexpr int repeats = 7;
  const double ms = alone_ms(stream, ours, repeats);
  double peer = HUGE_VAL;
  for (const auto sample : {sample_with_nanovdb<false>, sample_with_nanovdb<true>})
    peer = std::min(peer, alone_ms(
                              stream, [&] { return sample(grid, points); }, repeats));
  std::printf("| %s | %.1f | %.1f | %.2f | 1%s |\n", order, ms, peer, peer / ms,
              ms <= peer ? "" : " MISSED");
}

void run() {
  const Handle grid = sphere(large_radius);
  const std::vector<Point> points = points_near_surface(large_radius, 4'000'000);
  std::printf("\n%s\n\n", Device::cpu().description().c_str());
  std::puts(
      "| 4 million samples | ms | NanoVDB ms | Times as fast | Target |\n|---|---|---|---|---|");
  time_samples(grid, "random", points);
  time_samples(grid, "Morton order", in_morton_order(points));
}

}  // namespace
}  // namespace qferry::bench

int main() try { qferry::bench::run(); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
