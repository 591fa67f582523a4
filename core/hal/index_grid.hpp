// The kernels that find rows of features in a batch of grids, and that move values between rows.
#pragma once

#include <cstdint>

#include "core/hal/grid.hpp"

namespace qferry::hal {

/// `matrix`, which is row-major, times a place, plus `shift`.
struct Affine {
  double matrix[9];
  double shift[3];
};

struct IndexGrid {
  /// Its values count the grid's rows from 1, and are 0 where there is none.
  GridRef tree;
  std::int64_t first_row;
  std::int64_t rows;
  /// The leaves of a plain grid with the same voxels. They are the tree's own if that is plain.
  const nvdb::IndexLeaf* leaves;
  std::int64_t first_leaf;
  bool is_plain;
  Affine to_voxels;
  Affine to_world;
};

struct GridTable {
  Span<const IndexGrid> grids;
  /// Where the trees and the leaves lie.
  Span<const std::byte> stored;
  Span<const std::byte> rebuilt;

  Uses& declare(Uses& uses) const { return uses.reads(grids, stored, rebuilt); }
};

/// Rows of x, y and z, of several grids.
struct Places {
  Matrix rows;
  /// Where each grid's rows start. Empty for a single grid.
  Span<const std::int64_t> starts;

  Uses& declare(Uses& uses) const { return uses.reads(rows, starts); }
};

/// Along one axis, voxel v leads to those from floor(v times / over) - before on, `count` in all.
struct AxisRule {
  std::int32_t times = 1;
  std::int32_t over = 1;
  std::int32_t before = 0;
  std::int32_t count = 1;
};

/// What voxels() gives for a row that is no single voxel's.
inline constexpr std::int32_t no_voxel = INT32_MIN;

/// Writes the coordinates of a run of leaves' voxels, into a dense matrix of int32 whose first row
/// is `first_row` of the batch.
struct ListVoxels {
  GridTable table;
  std::int64_t first_leaf;
  std::int64_t leaves;
  std::int64_t first_row;
  Matrix voxels;

  static constexpr const char* name = "list of voxels";
  void declare(Uses& uses) const { table.declare(uses).writes(voxels); }
};

/// Fills a dense matrix of int32 with no_voxel.
struct ClearVoxels {
  Matrix voxels;

  static constexpr const char* name = "clearing of voxels";
  void declare(Uses& uses) const { uses.writes(voxels); }
};

/// For each voxel, the rows of those that it leads to, with z fastest, or -1: dense int64.
struct FindRows {
  GridTable table;
  Places voxels;
  AxisRule rules[3];
  Matrix rows;

  static constexpr const char* name = "search for rows";
  void declare(Uses& uses) const { voxels.declare(table.declare(uses)).writes(rows); }
};

enum class Move : std::uint8_t { to_world, to_voxels, to_nearest_voxel };

/// A place that is not finite is a bad row.
struct MovePlaces {
  GridTable table;
  Places places;
  Move move;
  Matrix moved;
  StatusWord status;

  static constexpr const char* name = "change of coordinates";
  void declare(Uses& uses) const {
    places.declare(table.declare(uses)).writes(moved).reports(status);
  }
};

/// Row r of `result` is row indices[r] + shift of `source`, or zeros if there is no such row.
struct TakeRows {
  Span<const std::int64_t> indices;
  std::int64_t shift;
  Region source;
  Region result;

  static constexpr const char* name = "gather of rows";
  void declare(Uses& uses) const { uses.reads(indices, source).writes(result); }
};

/// Combines the rows of `features` that each row of `windows` lists, as FindRows wrote it.
struct PoolRows {
  Matrix windows;
  Matrix features;
  bool takes_maximum;
  double scale;
  Matrix result;

  static constexpr const char* name = "pooling";
  void declare(Uses& uses) const { uses.reads(windows, features).writes(result); }
};

/// From any real type to float32, float64 or int64, through double.
struct WidenValues {
  Matrix values;
  Matrix widened;

  static constexpr const char* name = "widening";
  void declare(Uses& uses) const { uses.reads(values).writes(widened); }
};

/// Each voxel's row among volumes that lie end to end, each from voxel 0 on and with z fastest.
struct FindDenseRows {
  struct Volume {
    std::int64_t first_row;
    std::int64_t extent[3];
  };
  Places voxels;
  Span<const Volume> volumes;
  Span<std::int64_t> rows;

  static constexpr const char* name = "search in volumes";
  void declare(Uses& uses) const { voxels.declare(uses).reads(volumes).writes(rows); }
};

/// The eight voxels around a point. Corner 4 dx + 2 dy + dz has a row, or -1.
template <class Real>
struct alignas(16) Cell {
  std::int32_t rows[8];
  /// From corner 0 to the point, in voxels. NaN for a bad point.
  Real fraction[3];
};

/// A point that is not finite is a bad row.
template <class Real>
struct FindCells {
  GridTable table;
  Places points;
  /// Then corner 0 is the nearest voxel, and the point counts as lying on it.
  bool is_nearest;
  /// What stands for a voxel that the grid lacks: -1, or the row of the background.
  std::int32_t absent;
  Span<Cell<Real>> cells;
  StatusWord status;

  static constexpr const char* name = "search for cells";
  void declare(Uses& uses) const {
    points.declare(table.declare(uses)).writes(cells).reports(status);
  }
};

/// `values` is dense, with a row for each cell.
template <class Real>
struct BlendRows {
  Span<const Cell<Real>> cells;
  Matrix features;
  Matrix values;

  static constexpr const char* name = "sampling of features";
  void declare(Uses& uses) const { uses.reads(cells, features).writes(values); }
};

/// The transpose, which adds to dense `features`.
template <class Real>
struct SplatRows {
  Span<const Cell<Real>> cells;
  Matrix values;
  Matrix features;

  static constexpr const char* name = "splatting";
  void declare(Uses& uses) const { uses.reads(cells, values).writes(features); }
};

/// A loss's gradient in the points, from that in the values which BlendRows gave.
template <class Real>
struct PointGradients {
  GridTable table;
  Places points;
  Span<const Cell<Real>> cells;
  Matrix features;
  Matrix cotangents;
  Matrix gradients;

  static constexpr const char* name = "gradient of points";
  void declare(Uses& uses) const {
    points.declare(table.declare(uses)).reads(cells, features, cotangents).writes(gradients);
  }
};

}  // namespace qferry::hal
