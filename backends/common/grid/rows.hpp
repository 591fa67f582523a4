// From places to the rows of a batch's features.
#pragma once

#include "backends/common/grid/values.hpp"
#include "core/hal/index_grid.hpp"

namespace qferry::hal {

/// The last of `count` runs that starts at or before `item`, which passes over the empty ones.
template <class Item, class StartOf>
QFERRY_KERNEL_INLINE std::uint32_t run_with(Item item, std::size_t count, StartOf start_of) {
  std::uint32_t first = 0;
  for (auto left = static_cast<std::uint32_t>(count); left > 1; left -= left / 2) {
    if (start_of(first + left / 2) <= item) first += left / 2;
  }
  return first;
}

QFERRY_KERNEL_INLINE std::uint32_t grid_of_row(const Places& places, std::int64_t row) {
  return run_with(row, places.starts.size(), [&](std::uint32_t at) { return places.starts[at]; });
}

QFERRY_KERNEL_INLINE std::uint32_t grid_of_leaf(const GridTable& table, std::int64_t leaf) {
  return run_with(leaf, table.grids.size(),
                  [&](std::uint32_t at) { return table.grids[at].first_leaf; });
}

/// Rounded by itself. A compiler may fuse a plain product with the next sum, and a point on a
/// voxel's face would then go to different voxels on different devices.
template <class Real>
QFERRY_KERNEL_INLINE Real rounded_product(Real a, Real b) {
#if defined(__x86_64__) && !defined(__FMA__) && !defined(__CUDACC__) && !defined(__HIP__)
  return a * b;  // nothing here can fuse them
#else
  return std::fma(a, b, Real{0});
#endif
}

template <class Real>
QFERRY_KERNEL_INLINE void transform(const Affine& map, const Real (&from)[3], Real (&to)[3]) {
  QFERRY_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const auto term = [&](int k) {
      return rounded_product(static_cast<Real>(map.matrix[3 * axis + k]), from[k]);
    };
    to[axis] = term(0) + term(1) + term(2) + static_cast<Real>(map.shift[axis]);
  }
}

/// Calls `visit` with a row as three numbers of the points' own precision.
template <class Visit>
QFERRY_KERNEL_INLINE void visit_point(const Matrix& points, std::int64_t row, Visit visit) {
  const auto read_as = [&](auto zero) {
    decltype(zero) point[3] = {};
    read_place(points, row, point);
    visit(point);
  };
  if (points.dtype == DType::float32) {
    read_as(0.0F);
  } else {
    read_as(0.0);
  }
}

/// Calls `report(fault)` for each coordinate that is not.
template <class Real, class Report>
QFERRY_KERNEL_INLINE bool is_finite(const Real (&point)[3], Report report) {
  bool all_are = true;
  for (const Real coordinate : point) {
    if (std::isfinite(coordinate)) continue;
    report(fault_of(coordinate));
    all_are = false;
  }
  return all_are;
}

/// The first voxel that `voxel` leads to.
QFERRY_KERNEL_INLINE std::int64_t first_reached(AxisRule rule, std::int64_t voxel) {
  const std::int64_t scaled = voxel * rule.times;
  if (rule.over == 1) return scaled - rule.before;
  return (scaled - (scaled < 0 ? rule.over - 1 : 0)) / rule.over - rule.before;
}

/// -1 for the background, and for an index past the grid's own count, as a damaged file may have.
QFERRY_KERNEL_INLINE std::int64_t row_of_index(const IndexGrid& grid, std::int64_t index) {
  return index > 0 && index <= grid.rows ? grid.first_row + index - 1 : -1;
}

/// Calls `visit(voxel, bit, row, is_own)` for the voxels of one word of a leaf's mask. `is_own` is
/// false where a whole tile shares the row.
template <class Visit>
QFERRY_KERNEL_INLINE void for_each_voxel(const IndexGrid& grid, const nvdb::IndexLeaf& leaf,
                                         int word, Visit visit) {
  const IndexTree tree{grid.tree};
  std::int64_t index = first_index_in(leaf, word);
  for (std::uint64_t bits = leaf.mask[word]; bits != 0; bits &= bits - 1) {
    const int bit = lowest_bit(bits);
    const Voxel voxel{static_cast<std::uint32_t>((leaf.box_min[0] & ~7) + word),
                      static_cast<std::uint32_t>((leaf.box_min[1] & ~7) + bit / 8),
                      static_cast<std::uint32_t>((leaf.box_min[2] & ~7) + bit % 8)};
    if (grid.is_plain) {
      visit(voxel, bit, row_of_index(grid, index++), true);
      continue;
    }
    const IndexTree::Place place = tree.leaf_at(voxel);
    visit(voxel, bit, row_of_index(grid, tree.value_of(place, voxel).channel[0]),
          IndexTree::is_node(place));
  }
}

}  // namespace qferry::hal
