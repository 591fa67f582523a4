// The grid kernels.
#pragma once

#include <cstdint>

#include "core/hal/kernel.hpp"
#include "core/hal/nvdb_format.hpp"

namespace qferry::hal {

/// A grid to copy, which ends where the next piece starts.
struct GridPiece {
  const std::byte* source;
  std::uint64_t offset;  // in the target
  std::uint32_t head_shift;
};

/// Copies and renumbers. Every grid is aligned to 32 bytes, and so is its size.
struct GatherGrids {
  std::byte* target;
  std::uint64_t bytes;
  /// In the device's memory: `count` pieces, and one that marks the end.
  const GridPiece* pieces;
  std::uint32_t count;
  /// Each becomes grid 0 of 1, in place of its position among `count`.
  bool apart;
  /// A copy of the pieces, which is good only until the launch returns.
  const GridPiece* pieces_on_host;

  static constexpr const char* name = "copy of grids";
  void declare(Uses& uses) const {
    uses.reads(Region::of_bytes(pieces, (count + 1) * sizeof *pieces))
        .writes(Region::of_bytes(target, bytes));
    // Neighbours count as one, because the checker compares every region with every other.
    for (const GridPiece *first = pieces_on_host, *next = first + 1, *end = first + count;
         first != end; ++next) {
      const std::uint64_t length = next->offset - first->offset;
      if (next != end && next->source == first->source + length) continue;
      uses.reads(Region::of_bytes(first->source, length));
      first = next;
    }
  }
};

/// A grid of a type whose values can be read.
struct GridRef {
  const std::byte* data;
  std::uint64_t bytes;
  std::uint64_t root;
  std::uint32_t root_tiles;
  GridType type;

  [[nodiscard]] Region region() const { return Region::of_bytes(data, bytes); }
};

/// `places` has three columns of whole numbers, and `values` a dense row for each of its rows.
/// A place that is NaN gives NaN, if the values are real.
struct LookUpVoxels {
  GridRef grid;
  Matrix places;
  Matrix values;

  static constexpr const char* name = "lookup";
  void declare(Uses& uses) const { uses.reads(grid.region(), places).writes(values); }
};

/// At any places of the world. One that is not finite is a bad row.
struct SampleGrid : LookUpVoxels {
  nvdb::Map<float> float_map;
  nvdb::Map<double> double_map;
  StatusWord status;

  static constexpr const char* name = "sampling";
  void declare(Uses& uses) const {
    uses.reads(grid.region(), places).writes(values).reports(status);
  }
};

struct ExportDense {
  GridRef grid;
  std::int32_t min[3];
  std::int64_t extent[3];
  Matrix values;

  static constexpr const char* name = "dense export";
  void declare(Uses& uses) const { uses.reads(grid.region()).writes(values); }
};

}  // namespace qferry::hal
