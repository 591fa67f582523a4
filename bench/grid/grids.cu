// Times merging, selecting and sampling grids, beside one device copy and beside NanoVDB's own
// tools.
#include <nanovdb/cuda/DeviceBuffer.h>
#include <nanovdb/math/SampleFromVoxels.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>

#include "bench/grid/support.hpp"
#include "qferry/text.hpp"
#include "tests/support/vendor.hpp"

namespace qferry::bench {
namespace {

using DeviceHandle = nanovdb::GridHandle<nanovdb::cuda::DeviceBuffer>;

cudaStream_t handle_of(const Stream& stream) {
  return static_cast<cudaStream_t>(stream.native_handle());
}

/// Between events, with the calls queued back to back, so the host's time shows if it is the
/// longer.
template <class Work>
double queued_ms(const Stream& stream, Work work, int repeats = 41) {
  std::vector<cudaEvent_t> events(repeats + 1);
  for (cudaEvent_t& event : events)
    test::require_success(cudaEventCreate(&event), "making an event");
  for (int pass = 0; pass < (repeats > 3 ? 2 : 1); ++pass) {
    for (cudaEvent_t event : events) {
      work();
      test::require_success(cudaEventRecord(event, handle_of(stream)), "recording an event");
    }
    stream.sync();
  }
  std::vector<double> times;
  for (int i = 0; i < repeats; ++i) {
    float ms = 0;
    test::require_success(cudaEventElapsedTime(&ms, events[i], events[i + 1]), "reading a time");
    times.push_back(ms);
  }
  for (cudaEvent_t event : events) cudaEventDestroy(event);
  return median(times);
}

void require_equal(const GridStorage& ours, const Handle& theirs) {
  const GridStorage host = ours.to(Stream{Device::cpu()});
  const GridAccess access = host.access(host.stream());
  if (host.bytes() != theirs.buffer().size() ||
      std::memcmp(access.data(0), theirs.data(), host.bytes()) != 0) {
    throw Error{"the grids that were timed are not NanoVDB's"};
  }
}

// GridHandle.h declares NanoVDB's CUDA tools for nvcc alone, and clang-tidy reads this file too.
DeviceHandle merge_on_device(const std::vector<DeviceHandle>& handles, const Stream& stream);
#ifdef __CUDACC__
DeviceHandle merge_on_device(const std::vector<DeviceHandle>& handles, const Stream& stream) {
  return nanovdb::cuda::mergeGridHandles<nanovdb::cuda::DeviceBuffer, std::vector>(
      handles, nullptr, handle_of(stream));
}
#endif

void time_copies(const Stream& stream, std::size_t count, double radius) {
  std::vector<Handle> on_host;
  std::vector<DeviceHandle> on_device;
  std::vector<GridStorage> sources;
  const Handle one = sphere(radius);
  for (std::size_t i = 0; i < count; ++i) {
    on_host.push_back(one.copy());
    on_device.push_back(one.copy<nanovdb::cuda::DeviceBuffer>());
    on_device.back().deviceUpload(handle_of(stream), true);
    sources.push_back(storage_of(stream, one));
  }
  const Handle expected = nanovdb::mergeGrids<nanovdb::HostBuffer, std::vector>(on_host);
  const GridStorage batch = GridStorage::merge(stream, sources);
  std::vector<std::size_t> shuffled(count);
  std::iota(shuffled.begin(), shuffled.end(), 0);
  std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937{1});

  const DeviceBuffer<std::byte> target{stream, batch.bytes()};
  const GridAccess from = batch.access(stream);
  const auto to = target.write(stream);
  const auto copy = [&] {
    return cudaMemcpyAsync(to.data(), from.data(0), batch.bytes(), cudaMemcpyDeviceToDevice,
                           handle_of(stream));
  };
  const double floor = queued_ms(stream, copy);
  const double floor_alone = alone_ms(stream, copy);
  const auto report = [&](const char* name, auto work, bool has_target, double peer) {
    const double ms = queued_ms(stream, work);
    std::printf("| %s %zu of %.2f MB | %.3f | %.3f | %.2f | %s | %.2f | %s |\n", name, count,
                static_cast<double>(one.gridSize(0)) / 1e6, ms, floor, ms / floor,
                !has_target         ? ""
                : ms <= 1.3 * floor ? "1.3"
                                    : "1.3 MISSED",
                alone_ms(stream, work) / floor_alone,
                peer > 0 ? text::concat(std::round(peer * 100) / 100).c_str() : "");
  };
  const double peer = queued_ms(
      stream, [&] { return merge_on_device(on_device, stream); }, 3);
  report(
      "merge", [&] { return GridStorage::merge(stream, sources); }, true, peer);
  report(
      "select", [&] { return batch.select(stream, shuffled); }, true, 0);
  report(
      "split", [&] { return batch.split(stream); }, false, 0);
  require_equal(batch, expected);
  require_equal(batch.select(stream, shuffled), expected);
  require_equal(GridStorage::merge(stream, batch.split(stream)), expected);
}

template <bool Caches>
__global__ void sample_with_nanovdb(const nanovdb::FloatGrid* grid, const nanovdb::Vec3f* points,
                                    float* values, std::int64_t count) {
  const std::int64_t row = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= count) return;
  const auto accessor = grid->getAccessor();
  const nanovdb::math::SampleFromVoxels<decltype(accessor), 1, Caches> sampler{accessor};
  values[row] = sampler(grid->worldToIndexF(points[row]));
}

void time_samples(const Stream& stream, const GridStorage& grid, const char* order,
                  const std::vector<Point>& on_host) {
  const auto count = std::ssize(on_host);
  const Array points{stream, host_view(on_host.front().data(), {count, 3})};
  const Array theirs{stream, {count, 1}, DType::float32};
  double peer = HUGE_VAL;
  {
    const GridAccess grids = grid.access(stream);
    const auto from = points.access<const float>(stream);
    const auto to = theirs.access<float>(stream);
    for (const auto kernel : {sample_with_nanovdb<false>, sample_with_nanovdb<true>}) {
      for (const int threads : {64, 128, 256}) {
        peer = std::min(peer, queued_ms(stream, [&] {
                          test::launch_own(kernel, stream, (count + threads - 1) / threads, threads,
                                           nanovdb_grid<float>(grids, 0),
                                           reinterpret_cast<const nanovdb::Vec3f*>(from.data()),
                                           to.data(), count);
                        }));
      }
    }
  }
  const double ms = queued_ms(stream, [&] { return grid.sample(stream, 0, points); });
  const HostArray ours = grid.sample(stream, 0, points).to_host();
  const HostArray expected = theirs.to_host();
  if (!std::ranges::equal(ours.values<float>(), expected.values<float>(),
                          [](float a, float b) { return std::abs(a - b) < 1e-4F; })) {
    throw Error{"the samples that were timed are not NanoVDB's"};
  }
  std::printf("| %s | %.3f | %.3f | %.2f | 1%s |\n", order, ms, peer, peer / ms,
              ms <= peer ? "" : " MISSED");
}

void run() {
  const Stream stream{Device::open("cuda")};
  std::printf("\n%s; NanoVDB %d.%d\n\n", stream.device().description().c_str(),
              NANOVDB_MAJOR_VERSION_NUMBER, NANOVDB_MINOR_VERSION_NUMBER);
  std::puts("| Grids | ms | One copy ms | Ratio | Target | Ratio of one call alone | NanoVDB ms |");
  std::puts("|---|---|---|---|---|---|---|");
  time_copies(stream, 1024, 6);
  time_copies(stream, 8, large_radius);

  std::puts(
      "\n| 10 million samples | ms | NanoVDB ms | Times as fast | Target |\n|---|---|---|---|---|");
  const GridStorage grid = storage_of(stream, sphere(large_radius));
  const std::vector<Point> points = points_near_surface(large_radius, 10'000'000);
  time_samples(stream, grid, "random", points);
  time_samples(stream, grid, "Morton order", in_morton_order(points));
}

}  // namespace
}  // namespace qferry::bench

int main() try { qferry::bench::run(); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
