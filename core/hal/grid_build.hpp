// The kernels that build a batch of index grids. Every way of making one first gives pieces: some
// voxels of one leaf. Those of the same leaf are joined, and the leaves are sorted and written.
#pragma once

#include <cstdint>

#include "core/hal/index_grid.hpp"

namespace qferry::hal {

/// Any voxel of the piece's leaf.
struct alignas(16) PieceKey {
  static constexpr std::uint32_t no_grid = ~0U;  // of a piece without voxels

  std::int32_t voxel[3];
  std::uint32_t grid;
};

/// Bit 8 y + z of word x.
struct alignas(16) LeafMask {
  std::uint64_t words[8];
};

struct Pieces {
  Span<PieceKey> keys;
  Span<LeafMask> masks;
};

/// A piece for each point, whose key is its voxel and whose mask is left unset. A point that is not
/// finite, or whose voxel has no 32-bit coordinates, is a bad row.
struct PlacePoints {
  Places points;
  /// For each grid.
  Span<const Affine> to_voxels;
  Span<PieceKey> keys;
  StatusWord status;

  static constexpr const char* name = "placing of points";
  void declare(Uses& uses) const {
    points.declare(uses).reads(to_voxels).writes(keys).reports(status);
  }
};

/// The voxels that each leaf's lead to, in `reach` pieces along each axis.
struct SpreadLeaves {
  GridTable table;
  AxisRule rules[3];
  std::int32_t reach[3];
  Pieces pieces;

  static constexpr const char* name = "spreading of leaves";
  void declare(Uses& uses) const { table.declare(uses).writes(pieces.keys, pieces.masks); }
};

/// A piece for each leaf, of the voxels whose row of `keep` is not 0.
struct PruneLeaves {
  GridTable table;
  Matrix keep;
  Pieces pieces;

  static constexpr const char* name = "pruning of leaves";
  void declare(Uses& uses) const {
    table.declare(uses).reads(keep).writes(pieces.keys, pieces.masks);
  }
};

/// What the host must learn of a grid. It starts as zeros.
struct GridTally {
  /// Added to a coordinate, to give an unsigned number in the same order.
  static constexpr std::uint32_t bias = 1U << 31;

  unsigned long long voxels;
  /// By nvdb::Level.
  std::uint32_t nodes[3];
  /// Around the voxels, and biased. The minimum's bits are flipped, so that it too only grows.
  std::uint32_t flipped_min[3];
  std::uint32_t max[3];
};

/// Of the pieces in one node, the first to claim it in a hash table is its owner.
struct Joining {
  /// A slot has 2 bits for the node's level, and the rest for its owner.
  static constexpr std::int64_t max_pieces = (1 << 30) - 1;
  /// Each piece may claim a node of each of the three levels.
  static constexpr std::int64_t slots_per_piece = 4;

  Pieces pieces;
  bool has_masks;
  /// Zeros at first.
  Span<std::uint32_t> slots;
  /// The owner of each piece's leaf.
  Span<std::uint32_t> owners;
  /// The leaves' owners, in any order.
  Span<std::uint32_t> leaves;
  /// For each grid, and then one that counts the leaves of all.
  Span<GridTally> tallies;

  void declare(Uses& uses) const {
    uses.reads(pieces.keys).writes(pieces.masks, slots, owners, leaves, tallies);
  }
};

/// Finds the owners, and counts the nodes.
struct ClaimNodes : Joining {
  static constexpr const char* name = "claiming of nodes";
};
/// Adds each piece's voxels to its owner's mask.
struct JoinPieces : Joining {
  static constexpr const char* name = "joining of pieces";
};
/// Counts the voxels, and finds their boxes.
struct TallyLeaves : Joining {
  static constexpr const char* name = "tally of leaves";
};

/// The joined pieces.
struct Leaves {
  Pieces pieces;
  Span<const std::uint32_t> owners;

  Uses& declare(Uses& uses) const { return uses.reads(pieces.keys, pieces.masks, owners); }
};

/// From its highest bits down, a leaf's key has its grid, its root tile's x, y and z, and its place
/// in the tile. That can take more than 64 bits, so the last two may be sorted by first.
struct KeyLeaves {
  static constexpr int place_bits = 3 * (nvdb::upper_axis_bits + nvdb::lower_axis_bits);

  Leaves leaves;
  std::int32_t first_tile[3];
  int tile_bits[3];
  bool has_major;
  bool has_minor;
  Span<std::uint64_t> keys;

  static constexpr const char* name = "keys of leaves";
  void declare(Uses& uses) const { leaves.declare(uses).writes(keys); }
};

/// Three runs, by nvdb::Level, with a count for each of the sorted leaves: its voxels, and whether
/// it is the first of a lower node, and of an upper one.
struct CountInLeaves {
  Leaves leaves;
  Span<std::uint32_t> counts;

  static constexpr const char* name = "counts of leaves";
  void declare(Uses& uses) const { leaves.declare(uses).writes(counts); }
};

struct NewGrid {
  /// The header, and the root's box and tile count.
  std::uint64_t head[(sizeof(nvdb::Header) + nvdb::alignment) / 8];
  /// In the batch: of the grid, and by nvdb::Level of its first nodes.
  std::uint64_t offset;
  std::uint64_t node_offsets[3];
  std::uint64_t first_leaf;
};

struct Writing {
  Leaves leaves;
  /// Those of CountInLeaves, and their inclusive sums.
  Span<const std::uint32_t> counts;
  Span<const std::uint32_t> sums;
  Span<const NewGrid> grids;
  /// Zeros at first.
  Span<std::byte> batch;

  void declare(Uses& uses) const { leaves.declare(uses).reads(counts, sums, grids).writes(batch); }
};

struct WriteHeads : Writing {
  static constexpr const char* name = "writing of headers";
};
/// Links each lower and upper node to its parent, and gives it an empty box.
struct OpenNodes : Writing {
  static constexpr const char* name = "opening of nodes";
};
/// Also links them, and widens their parents' boxes.
struct WriteLeaves : Writing {
  static constexpr const char* name = "writing of leaves";
};

}  // namespace qferry::hal
