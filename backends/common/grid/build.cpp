// Joins pieces into leaves, and writes the nodes above them.
#include "backends/common/atomics.hpp"
#include "backends/common/grid/tree.hpp"
#include "core/hal/grid_build.hpp"

namespace qferry::hal {
namespace {

/// The voxels along a node's edge, in bits.
QFERRY_KERNEL_INLINE int edge_bits(int level) {
  return level == nvdb::leaf    ? IndexTree::leaf_bits
         : level == nvdb::lower ? IndexTree::lower_bits
                                : IndexTree::upper_bits;
}

QFERRY_KERNEL_INLINE bool share_node(const PieceKey& a, const PieceKey& b, int level) {
  const std::int32_t differing =
      (a.voxel[0] ^ b.voxel[0]) | (a.voxel[1] ^ b.voxel[1]) | (a.voxel[2] ^ b.voxel[2]);
  return a.grid == b.grid && differing >> edge_bits(level) == 0;
}

QFERRY_KERNEL_INLINE Voxel voxel_of(const PieceKey& key) {
  return {static_cast<std::uint32_t>(key.voxel[0]), static_cast<std::uint32_t>(key.voxel[1]),
          static_cast<std::uint32_t>(key.voxel[2])};
}

/// Around a leaf's voxels, of which it has at least one.
struct LeafBox {
  QFERRY_KERNEL_INLINE LeafBox(const PieceKey& key, const LeafMask& mask) {
    std::uint64_t used[3] = {};
    std::uint64_t plane = 0;
    QFERRY_UNROLL
    for (int x = 0; x < 8; ++x) {
      plane |= mask.words[x];
      used[0] |= mask.words[x] != 0 ? 1U << x : 0;
    }
    QFERRY_UNROLL
    for (int y = 0; y < 8; ++y) {
      const std::uint64_t line = plane >> 8 * y & 0xff;
      used[1] |= line != 0 ? 1U << y : 0;
      used[2] |= line;
    }
    QFERRY_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      min[axis] = (key.voxel[axis] & ~7) + lowest_bit(used[axis]);
      max[axis] = (key.voxel[axis] & ~7) + highest_bit(used[axis]);
    }
  }

  std::int32_t min[3];
  std::int32_t max[3];
};

QFERRY_KERNEL_INLINE std::uint32_t voxels_in(const LeafMask& mask) {
  std::uint32_t count = 0;
  for (const std::uint64_t word : mask.words) count += bit_count(word);
  return count;
}

struct ClaimNode {
  ClaimNodes args;

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.owners); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const auto piece = static_cast<std::uint32_t>(item);
    const PieceKey key = args.pieces.keys[piece];
    const std::uint32_t owner =
        key.grid == PieceKey::no_grid ? piece : owner_of(piece, key, nvdb::leaf);
    args.owners[piece] = owner;
    if (owner != piece || key.grid == PieceKey::no_grid) return;

    if (!args.has_masks) args.pieces.masks[piece] = {};
    args.leaves[atomic_add(args.tallies.back().nodes[nvdb::leaf], 1)] = piece;
    for (int level = nvdb::leaf; level != nvdb::root; ++level) {
      if (level != nvdb::leaf && owner_of(piece, key, level) != piece) return;
      atomic_add(args.tallies[key.grid].nodes[level], 1);
    }
  }

  /// A slot holds no key but a piece, whose key an earlier kernel wrote, so one word claims it.
  [[nodiscard]] QFERRY_KERNEL_INLINE std::uint32_t owner_of(std::uint32_t piece,
                                                            const PieceKey& key, int level) const {
    std::uint64_t hash = std::uint64_t{key.grid} << 2 | level;
    for (const std::int32_t coordinate : key.voxel) {
      hash =
          (hash * 0x9e3779b97f4a7c15) ^ static_cast<std::uint32_t>(coordinate >> edge_bits(level));
      hash ^= hash >> 29;
    }
    hash *= 0xbf58476d1ce4e5b9;
    const std::uint32_t tag = level + 1;
    const std::uint64_t size = args.slots.size();
    for (std::uint64_t slot = (hash >> 32) * size >> 32;; slot = slot + 1 < size ? slot + 1 : 0) {
      std::uint32_t held = atomic_load(args.slots[slot]);
      if (held == 0) held = atomic_replace(args.slots[slot], 0, piece << 2 | tag);
      if (held == 0) return piece;
      if (held % 4 == tag && share_node(key, args.pieces.keys[held / 4], level)) return held / 4;
    }
  }
};

struct JoinPiece {
  JoinPieces args;

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.owners); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t piece) const {
    const std::uint32_t owner = args.owners[piece];
    LeafMask& joined = args.pieces.masks[owner];
    if (args.has_masks) {
      if (owner == piece) return;
      const LeafMask own = args.pieces.masks[piece];
      QFERRY_UNROLL
      for (int x = 0; x < 8; ++x) {
        if (own.words[x] != 0) atomic_or(joined.words[x], own.words[x]);
      }
    } else if (const PieceKey key = args.pieces.keys[piece]; key.grid != PieceKey::no_grid) {
      const std::uint32_t number = entry_of<IndexTree::leaf_bits, 0>(voxel_of(key));
      atomic_or(joined.words[number / 64], std::uint64_t{1} << number % 64);
    }
  }
};

struct TallyLeaf {
  TallyLeaves args;

  /// Only the device knows yet how many of these are leaves.
  [[nodiscard]] std::int64_t count() const { return std::ssize(args.leaves); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t leaf) const {
    if (leaf >= args.tallies.back().nodes[nvdb::leaf]) return;
    const PieceKey key = args.pieces.keys[args.leaves[leaf]];
    const LeafMask mask = args.pieces.masks[args.leaves[leaf]];
    const LeafBox box{key, mask};
    GridTally& tally = args.tallies[key.grid];
    atomic_add(tally.voxels, voxels_in(mask));
    QFERRY_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      atomic_max(tally.flipped_min[axis], ~(box.min[axis] + GridTally::bias));
      atomic_max(tally.max[axis], box.max[axis] + GridTally::bias);
    }
  }
};

struct KeyLeaf {
  KeyLeaves args;

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.keys); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t leaf) const {
    const PieceKey piece = args.leaves.pieces.keys[args.leaves.owners[leaf]];
    std::uint64_t key = 0;
    const auto append_tile = [&](int axis) {
      const std::uint32_t tile =
          (piece.voxel[axis] >> IndexTree::upper_bits) - args.first_tile[axis];
      key = key << args.tile_bits[axis] | tile;
    };
    if (args.has_major) {
      key = piece.grid;
      append_tile(0);
      append_tile(1);
    }
    if (args.has_minor) {
      append_tile(2);
      key = key << KeyLeaves::place_bits |
            entry_of<nvdb::upper_axis_bits, IndexTree::lower_bits>(voxel_of(piece))
                << 3 * nvdb::lower_axis_bits |
            entry_of<nvdb::lower_axis_bits, IndexTree::leaf_bits>(voxel_of(piece));
    }
    args.keys[leaf] = key;
  }
};

struct CountInLeaf {
  CountInLeaves args;

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.leaves.owners); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t leaf) const {
    const auto& [pieces, owners] = args.leaves;
    const PieceKey key = pieces.keys[owners[leaf]];
    args.counts[leaf] = voxels_in(pieces.masks[owners[leaf]]);
    for (int level = nvdb::lower; level != nvdb::root; ++level) {
      const bool is_first = leaf == 0 || !share_node(key, pieces.keys[owners[leaf - 1]], level);
      args.counts[level * owners.size() + leaf] = is_first ? 1 : 0;
    }
  }
};

struct WriteHead {
  WriteHeads args;

  static constexpr std::int64_t words = sizeof(NewGrid::head) / 8;
  [[nodiscard]] std::int64_t count() const { return std::ssize(args.grids) * words; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const NewGrid& grid = args.grids[item / words];
    reinterpret_cast<std::uint64_t*>(&args.batch[grid.offset])[item % words] =
        grid.head[item % words];
  }
};

/// Where one of the sorted leaves and the nodes above it lie in the batch.
class Path {
 public:
  using Lower = IndexTree::Inner<nvdb::lower_axis_bits>;
  using Upper = IndexTree::Inner<nvdb::upper_axis_bits>;

  QFERRY_KERNEL_INLINE Path(const Writing& args, std::int64_t number)
      : key{args.leaves.pieces.keys[args.leaves.owners[number]]},
        grid{args.grids[key.grid]},
        args_{args},
        number_{number},
        leaf_{grid.node_offsets[nvdb::leaf] + (number - grid.first_leaf) * sizeof(nvdb::IndexLeaf)},
        lower_{grid.node_offsets[nvdb::lower] + std::uint64_t{rank(nvdb::lower)} * Lower::bytes},
        upper_{grid.node_offsets[nvdb::upper] + std::uint64_t{rank(nvdb::upper)} * Upper::bytes} {}

  [[nodiscard]] QFERRY_KERNEL_INLINE std::uint64_t offset(int level) const {
    return level == nvdb::leaf ? leaf_ : level == nvdb::lower ? lower_ : upper_;
  }
  [[nodiscard]] QFERRY_KERNEL_INLINE std::uint32_t count(int level) const {
    return args_.counts[level * args_.leaves.owners.size() + number_];
  }
  /// The sum of the counts of the grid's leaves up to this one, without the first leaf's.
  [[nodiscard]] QFERRY_KERNEL_INLINE std::uint32_t rank(int level) const {
    const std::size_t run = level * args_.leaves.owners.size();
    return args_.sums[run + number_] - args_.sums[run + grid.first_leaf];
  }

  template <class T>
  [[nodiscard]] QFERRY_KERNEL_INLINE T& at(std::uint64_t offset) const {
    return *reinterpret_cast<T*>(&args_.batch[offset]);
  }

  /// Makes the node of `level` a child of the one above.
  template <int AxisBits, int ChildBits>
  QFERRY_KERNEL_INLINE void link(int level) const {
    using Layout = IndexTree::Inner<AxisBits>;
    const std::uint64_t parent = offset(level + 1);
    const std::uint32_t entry = entry_of<AxisBits, ChildBits>(voxel_of(key));
    atomic_or(at<std::uint64_t>(parent + Layout::child_mask + entry / 64 * 8),
              std::uint64_t{1} << entry % 64);
    at<std::uint64_t>(parent + Layout::entries + entry * 8) = offset(level) - parent;
  }

  const PieceKey key;
  const NewGrid& grid;

 private:
  const Writing& args_;
  std::int64_t number_;
  std::uint64_t leaf_;
  std::uint64_t lower_;
  std::uint64_t upper_;
};

struct OpenNode {
  OpenNodes args;

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.leaves.owners); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t leaf) const {
    constexpr nvdb::InnerHead empty{
        {INT32_MAX, INT32_MAX, INT32_MAX}, {INT32_MIN, INT32_MIN, INT32_MIN}, nvdb::has_box_flag};
    const Path path{args, leaf};
    if (path.count(nvdb::lower) == 0) return;
    path.at<nvdb::InnerHead>(path.offset(nvdb::lower)) = empty;
    path.link<nvdb::upper_axis_bits, IndexTree::lower_bits>(nvdb::lower);

    if (path.count(nvdb::upper) == 0) return;
    path.at<nvdb::InnerHead>(path.offset(nvdb::upper)) = empty;
    const std::uint64_t root = path.grid.offset + sizeof(nvdb::Header);
    const std::uint64_t tile =
        root + IndexTree::tiles + std::uint64_t{path.rank(nvdb::upper)} * IndexTree::tile_bytes;
    path.at<std::uint64_t>(tile) = IndexTree::key_of_tile(voxel_of(path.key));
    path.at<std::uint64_t>(tile + nvdb::RootLayout::tile_child) = path.offset(nvdb::upper) - root;
  }
};

struct WriteLeaf {
  WriteLeaves args;

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.leaves.owners); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t number) const {
    const Path path{args, number};
    const LeafMask mask = args.leaves.pieces.masks[args.leaves.owners[number]];
    const LeafBox box{path.key, mask};

    nvdb::IndexLeaf leaf{};
    leaf.flags = nvdb::has_box_flag;
    leaf.first_index =
        1 + args.counts[path.grid.first_leaf] + path.rank(nvdb::leaf) - path.count(nvdb::leaf);
    std::uint64_t voxels = 0;
    QFERRY_UNROLL
    for (int x = 0; x < 8; ++x) {
      if (x > 0) leaf.prefix_sums |= voxels << nvdb::IndexLeaf::prefix_bits * (x - 1);
      leaf.mask[x] = mask.words[x];
      voxels += bit_count(mask.words[x]);
    }
    QFERRY_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      leaf.box_min[axis] = box.min[axis];
      leaf.box_extent[axis] = static_cast<std::uint8_t>(box.max[axis] - box.min[axis]);
      for (int level = nvdb::lower; level != nvdb::root; ++level) {
        auto& head = path.at<nvdb::InnerHead>(path.offset(level));
        atomic_min(head.box_min[axis], box.min[axis]);
        atomic_max(head.box_max[axis], box.max[axis]);
      }
    }
    path.at<nvdb::IndexLeaf>(path.offset(nvdb::leaf)) = leaf;
    path.link<nvdb::lower_axis_bits, IndexTree::leaf_bits>(nvdb::leaf);
  }
};

const EachItem<ClaimNode> claim_nodes_kernel;
const EachItem<JoinPiece> join_pieces_kernel;
const EachItem<TallyLeaf> tally_leaves_kernel;
const EachItem<KeyLeaf> key_leaves_kernel;
const EachItem<CountInLeaf> count_in_leaves_kernel;
const EachItem<WriteHead> write_heads_kernel;
const EachItem<OpenNode> open_nodes_kernel;
const EachItem<WriteLeaf> write_leaves_kernel;

}  // namespace
}  // namespace qferry::hal
