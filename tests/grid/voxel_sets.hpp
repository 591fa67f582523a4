// Batches of index grids as sorted sets of voxels, which is the tests' reference.
#pragma once

#include <map>
#include <set>

#include "tests/grid/support.hpp"

namespace qferry::test {

/// By root tile, and then by the places in the upper node, the lower one and the leaf.
struct InOrderOfRows {
  bool operator()(const Voxel& a, const Voxel& b) const {
    for (const int bits : {12, 7, 3, 0}) {
      for (int axis = 0; axis < 3; ++axis) {
        if (a[axis] >> bits != b[axis] >> bits) return a[axis] < b[axis];
      }
    }
    return false;
  }
};
using VoxelSet = std::set<Voxel, InOrderOfRows>;
using VoxelSets = std::vector<VoxelSet>;

struct FlatVoxels {
  explicit FlatVoxels(const VoxelSets& sets) {
    for (std::size_t grid = 0; grid < sets.size(); ++grid) {
      for (const Voxel& voxel : sets[grid]) {
        rows.emplace(std::pair{grid, voxel}, voxels.size());
        voxels.push_back(voxel);
        grids.push_back(grid);
      }
      offsets.push_back(std::ssize(voxels));
    }
  }

  [[nodiscard]] std::int64_t row_of(std::size_t grid, const Voxel& voxel) const {
    const auto found = rows.find({grid, voxel});
    return found == rows.end() ? -1 : found->second;
  }

  std::vector<Voxel> voxels;
  std::vector<std::size_t> grids;
  std::vector<std::int64_t> offsets{0};
  std::map<std::pair<std::size_t, Voxel>, std::int64_t> rows;
};

/// Backwards within each grid, so that the library has to sort them.
inline GridStorage build_sets(const Stream& stream, const VoxelSets& sets,
                              const grid::Frames& frames = {grid::Frame{}}) {
  std::vector<Voxel> voxels;
  for (const VoxelSet& set : sets) voxels.insert(voxels.end(), set.rbegin(), set.rend());
  return grid::from_voxels(stream, {rows_of<int>(voxels), FlatVoxels{sets}.offsets}, frames);
}

inline testing::AssertionResult holds(const GridStorage& grids, const VoxelSets& sets) {
  const FlatVoxels flat{sets};
  if (grid::offsets(grids) != flat.offsets)
    return testing::AssertionFailure()
           << "offsets " << testing::PrintToString(grid::offsets(grids));
  if (numbers_in(grid::voxels(grids.stream(), grids)) != rows_of<double>(flat.voxels).values)
    return testing::AssertionFailure() << "other voxels, or another order";
  return testing::AssertionSuccess();
}

/// Three grids, of which the second is empty. The voxels lie within `reach` of two centres, where
/// root tiles meet and where lower nodes do.
inline VoxelSets random_sets(std::mt19937_64& random, int count, int reach) {
  VoxelSets sets(3);
  const auto near = [&](int centre) { return centre + int(random() % (2 * reach)) - reach; };
  for (int i = 0; i < count; ++i) {
    sets[0].insert({near(0), near(300), near(-300)});
    sets[2].insert({near(128), near(-128), near(40)});
  }
  return sets;
}

}  // namespace qferry::test
