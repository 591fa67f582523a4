#include "core/grid/placement.hpp"

#include <algorithm>
#include <cmath>

namespace qferry::detail {
namespace {

using Map = nvdb::Map<double>;

bool is_aligned(const Map& map) {
  return std::ranges::all_of(std::array{1, 2, 3, 5, 6, 7},
                             [&](int at) { return map.matrix[at] == 0; });
}

Placement placement_of(const grid::Frame& frame) {
  if (frame.name.size() >= sizeof nvdb::Header::name || frame.name.find('\0') != std::string::npos)
    nvdb::refuse("a grid's name has at most 255 bytes, none of them 0");
  Placement placement{{{}, {}, {}, 1}, frame.name};
  for (int axis = 0; axis < 3; ++axis) {
    const double size = frame.voxel_size.at(axis);
    const double origin = frame.origin.at(axis);
    // A grid holds its map and the inverse in single precision too.
    if (!(size >= 1e-30 && size <= 1e30))
      nvdb::refuse("a voxel size is positive, from 1e-30 to 1e30, and not ", size);
    if (!(std::abs(origin) <= 1e30)) nvdb::refuse("an origin is within 1e30 of 0, not ", origin);
    placement.map.matrix[4 * axis] = size;
    placement.map.inverse[4 * axis] = 1 / size;
    placement.map.origin[axis] = origin;
  }
  return placement;
}

/// But for rounding, as in a grid that was coarsened and refined again.
bool is_close(const Map& a, const Map& b) {
  for (int row = 0; row < 3; ++row) {
    const double* own = a.matrix + 3 * row;
    const double size = std::hypot(own[0], own[1], own[2]);
    for (int col = 0; col < 3; ++col) {
      if (!(std::abs(own[col] - b.matrix[3 * row + col]) <= 1e-6 * size)) return false;
    }
    const double slack = 1e-4 * size + 1e-14 * std::abs(a.origin[row]);
    if (!(std::abs(a.origin[row] - b.origin[row]) <= slack)) return false;
  }
  return true;
}

}  // namespace

std::vector<Placement> placements_of(const grid::Frames& frames, std::size_t grids) {
  if (frames.size() == 1) return std::vector(grids, placement_of(frames.front()));
  if (frames.size() != grids) {
    nvdb::refuse("there are ", counted(frames.size(), "frame"), " for ", counted(grids, "grid"),
                 "; give one for each, or one for all");
  }
  std::vector<Placement> placements(grids);
  std::ranges::transform(frames, placements.begin(), placement_of);
  return placements;
}

std::vector<Placement> placements_of(const GridBatch& batch) {
  std::vector<Placement> placements;
  placements.reserve(batch.grids.size());
  for (const StoredGrid& grid : batch.grids)
    placements.push_back({grid.facts->header.double_map, grid.facts->header.name.data()});
  return placements;
}

hal::Affine to_voxels(const Map& map) {
  hal::Affine affine{};
  std::ranges::copy(map.inverse, affine.matrix);
  for (int axis = 0; axis < 3; ++axis) {
    if (is_aligned(map)) {  // rounded as fVDB has it
      affine.matrix[4 * axis] = 1 / map.matrix[4 * axis];
      affine.shift[axis] = -map.origin[axis] / map.matrix[4 * axis];
      continue;
    }
    for (int k = 0; k < 3; ++k) affine.shift[axis] -= map.inverse[3 * axis + k] * map.origin[k];
  }
  return affine;
}

hal::Affine to_world(const Map& map) {
  hal::Affine affine{};
  std::ranges::copy(map.matrix, affine.matrix);
  std::ranges::copy(map.origin, affine.shift);
  return affine;
}

Map rescaled(Map map, grid::PerAxis<int> times, grid::PerAxis<int> over) {
  for (int axis = 0; axis < 3; ++axis) {
    for (int k = 0; k < 3; ++k) {
      double& step = map.matrix[3 * k + axis];
      step /= over.at(axis);
      map.origin[k] += (times.at(axis) - over.at(axis)) * step / 2;
      step *= times.at(axis);
      map.inverse[3 * axis + k] = map.inverse[3 * axis + k] * over.at(axis) / times.at(axis);
    }
  }
  return map;
}

AxisRules to_parents(grid::PerAxis<int> factor) {
  return {{{.over = factor[0]}, {.over = factor[1]}, {.over = factor[2]}}};
}

AxisRules to_children(grid::PerAxis<int> factor) {
  const auto rule = [](int times) { return hal::AxisRule{.times = times, .count = times}; };
  return {rule(factor[0]), rule(factor[1]), rule(factor[2])};
}

AxisRules to_neighbors(int radius) {
  if (radius < 0 || radius > 256) nvdb::refuse("a radius is from 0 to 256, not ", radius);
  const hal::AxisRule rule{.before = radius, .count = 2 * radius + 1};
  return {rule, rule, rule};
}

void require_factor(grid::PerAxis<int> factor) {
  for (const int each : factor) {
    if (each < 1 || each > 256) nvdb::refuse("a factor is from 1 to 256, not ", each);
  }
}

void require_same_place(const GridBatch& fine, const GridBatch& coarse, grid::PerAxis<int> factor) {
  require_factor(factor);
  if (fine.grids.size() != coarse.grids.size()) {
    nvdb::refuse("one batch has ", counted(fine.grids.size(), "grid"), " and the other ",
                 coarse.grids.size());
  }
  for (std::size_t i = 0; i < fine.grids.size(); ++i) {
    const Map expected = rescaled(fine.grids[i].facts->header.double_map, factor, 1);
    if (is_close(expected, coarse.grids[i].facts->header.double_map)) continue;
    nvdb::refuse("grid ", i, " has another voxel size or origin in each batch",
                 std::ranges::max(factor) > 1 ? ", beyond what the factor makes" : "");
  }
}

}  // namespace qferry::detail
