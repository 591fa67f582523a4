// The pieces of new grids: from points, and from the leaves of other grids.
#include "backends/common/each_item.hpp"
#include "backends/common/grid/rows.hpp"
#include "backends/common/samples.hpp"
#include "core/hal/grid_build.hpp"

namespace qferry::hal {
namespace {

struct PlacePoint {
  PlacePoints args;

  [[nodiscard]] std::int64_t count() const { return args.points.rows.rows; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t row) const {
    const std::uint32_t grid = grid_of_row(args.points, row);
    PieceKey key{{}, PieceKey::no_grid};
    visit_point(args.points.rows, row, [&](const auto& point) { place(point, row, grid, key); });
    args.keys[row] = key;
  }

  template <class Real>
  QFERRY_KERNEL_INLINE void place(const Real (&point)[3], std::int64_t row, std::uint32_t grid,
                                  PieceKey& key) const {
    if (!is_finite(point, [&](Fault fault) { report(args.status, row, fault); })) return;
    Real voxel[3];
    transform(args.to_voxels[grid], point, voxel);
    for (Real& coordinate : voxel) coordinate = std::floor(coordinate + Real{0.5});
    if (!is_addressable(voxel)) return report(args.status, row, Fault::far_point);
    key = {{static_cast<std::int32_t>(voxel[0]), static_cast<std::int32_t>(voxel[1]),
            static_cast<std::int32_t>(voxel[2])},
           grid};
  }
};

/// Along one axis, what a leaf's voxels lead to in one other leaf.
struct AxisSpread {
  /// `step` counts the leaves from the first that it reaches.
  QFERRY_KERNEL_INLINE AxisSpread(AxisRule rule, std::int64_t source, std::int64_t step)
      : origin{(first_reached(rule, source) & ~std::int64_t{7}) + 8 * step} {
    QFERRY_UNROLL
    for (int voxel = 0; voxel < 8; ++voxel) {
      const std::int64_t begin = first_reached(rule, source + voxel) - origin;
      targets |= (bits_below(begin + rule.count) & ~bits_below(begin)) << 8 * voxel;
    }
  }

  /// A bit for each voxel of the other leaf.
  [[nodiscard]] QFERRY_KERNEL_INLINE std::uint64_t of(int voxel) const {
    return targets >> 8 * voxel & 0xff;
  }
  QFERRY_KERNEL_INLINE static std::uint64_t bits_below(std::int64_t end) {
    return (1U << (end < 0 ? 0 : end > 8 ? 8 : end)) - 1;
  }

  std::int64_t origin;
  std::uint64_t targets = 0;
};

/// One x of a leaf, whose bytes are its lines along z. A product copies a byte to several places.
QFERRY_KERNEL_INLINE std::uint64_t spread_plane(std::uint64_t plane, const AxisSpread& y,
                                                const AxisSpread& z) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  std::uint64_t along_z = 0;
  QFERRY_UNROLL
  for (int voxel = 0; voxel < 8; ++voxel) along_z |= (plane >> voxel & each_byte) * z.of(voxel);
  std::uint64_t result = 0;
  QFERRY_UNROLL
  for (int voxel = 0; voxel < 8; ++voxel) {
    // Bit k of the targets becomes the lowest bit of byte k.
    const std::uint64_t apart = y.of(voxel) * each_byte & 0x8040201008040201;
    const std::uint64_t lines = (apart + 0x7f * each_byte) >> 7 & each_byte;
    result |= (along_z >> 8 * voxel & 0xff) * lines;
  }
  return result;
}

struct SpreadLeaf {
  SpreadLeaves args;

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.pieces.keys); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t piece) const {
    auto number = static_cast<std::uint32_t>(piece);
    std::uint32_t steps[3];
    QFERRY_UNROLL
    for (int axis = 2; axis >= 0; --axis) {
      steps[axis] = number % args.reach[axis];
      number /= args.reach[axis];
    }
    const std::uint32_t grid = grid_of_leaf(args.table, number);
    const IndexGrid& source = args.table.grids[grid];
    const nvdb::IndexLeaf& leaf = source.leaves[number - source.first_leaf];
    const AxisSpread x{args.rules[0], leaf.box_min[0] & ~7, steps[0]};
    const AxisSpread y{args.rules[1], leaf.box_min[1] & ~7, steps[1]};
    const AxisSpread z{args.rules[2], leaf.box_min[2] & ~7, steps[2]};

    LeafMask mask{};
    std::uint64_t any = 0;
    QFERRY_UNROLL
    for (int from = 0; from < 8; ++from) {
      if (x.of(from) == 0 || leaf.mask[from] == 0) continue;
      const std::uint64_t plane = spread_plane(leaf.mask[from], y, z);
      any |= plane;
      QFERRY_UNROLL
      for (int to = 0; to < 8; ++to) mask.words[to] |= (x.of(from) >> to & 1) != 0 ? plane : 0;
    }
    args.pieces.keys[piece] = {
        {static_cast<std::int32_t>(x.origin), static_cast<std::int32_t>(y.origin),
         static_cast<std::int32_t>(z.origin)},
        any != 0 ? grid : PieceKey::no_grid};
    if (any != 0) args.pieces.masks[piece] = mask;
  }
};

struct PruneLeaf {
  PruneLeaves args;

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.pieces.keys); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t number) const {
    const std::uint32_t grid = grid_of_leaf(args.table, number);
    const IndexGrid& source = args.table.grids[grid];
    const nvdb::IndexLeaf& leaf = source.leaves[number - source.first_leaf];
    std::uint64_t any = 0;
    for (int word = 0; word < 8; ++word) {
      std::uint64_t kept = 0;
      for_each_voxel(source, leaf, word, [&](Voxel, int bit, std::int64_t row, bool) {
        if (row >= 0 && value_at(args.keep, row, 0) != 0) kept |= std::uint64_t{1} << bit;
      });
      args.pieces.masks[number].words[word] = kept;
      any |= kept;
    }
    args.pieces.keys[number] = {{leaf.box_min[0], leaf.box_min[1], leaf.box_min[2]},
                                any != 0 ? grid : PieceKey::no_grid};
  }
};

const EachItem<PlacePoint> place_points_kernel;
const EachItem<SpreadLeaf> spread_leaves_kernel;
const EachItem<PruneLeaf> prune_leaves_kernel;

}  // namespace
}  // namespace qferry::hal
