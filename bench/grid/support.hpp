// The grids, points and clock that the benchmarks of grids share.
#pragma once

#include <nanovdb/tools/CreatePrimitives.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "qferry/nanovdb.hpp"
#include "qferry/qferry.hpp"

namespace qferry::bench {

using Handle = nanovdb::GridHandle<nanovdb::HostBuffer>;
using Point = std::array<float, 3>;

inline constexpr float large_radius = 205;

inline double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

/// By the wall clock, from an idle device until the work has ended.
template <class Work>
double alone_ms(const Stream& stream, Work work, int repeats = 41) {
  std::vector<double> times;
  for (int i = 0; i < repeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    [[maybe_unused]] const auto result = work();
    stream.sync();
    times.push_back(
        std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}
            .count());
  }
  return median(times);
}

/// Within one upper node.
inline Handle sphere(double radius) {
  return nanovdb::tools::createLevelSetSphere<float>(
      radius, nanovdb::Vec3d{radius + 8}, 1, 3, nanovdb::Vec3d{0}, "sphere",
      nanovdb::tools::StatsMode::Default, nanovdb::CheckMode::Full);
}

inline GridStorage storage_of(const Stream& stream, const Handle& handle) {
  return {stream, {static_cast<const std::byte*>(handle.data()), handle.buffer().size()}};
}

inline std::uint64_t morton_code(const Point& point) {
  std::uint64_t code = 0;
  for (int bit = 0; bit < 36; ++bit) {
    code |= static_cast<std::uint64_t>(static_cast<int>(point[bit % 3]) >> bit / 3 & 1) << bit;
  }
  return code;
}

/// In the band of active voxels, where every sample reaches the leaves.
inline std::vector<Point> points_near_surface(float radius, std::size_t count) {
  std::mt19937 random{2};
  std::normal_distribution<float> normal;
  std::uniform_real_distribution<float> depth{-3, 3};
  std::vector<Point> points(count);
  for (Point& point : points) {
    point = {normal(random), normal(random), normal(random)};
    const float scale = (radius + depth(random)) / std::hypot(point[0], point[1], point[2]);
    for (float& coordinate : point) coordinate = radius + 8 + coordinate * scale;
  }
  return points;
}

inline std::vector<Point> in_morton_order(std::vector<Point> points) {
  std::vector<std::pair<std::uint64_t, Point>> ordered;
  ordered.reserve(points.size());
  for (const Point& point : points) ordered.emplace_back(morton_code(point), point);
  std::sort(ordered.begin(), ordered.end());
  std::ranges::transform(ordered, points.begin(), [](const auto& each) { return each.second; });
  return points;
}

}  // namespace qferry::bench
