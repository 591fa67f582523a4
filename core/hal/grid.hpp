// The grid kernels as core sees them.
#pragma once

#include <cstdint>
#include <span>

#include "core/hal/encode.hpp"
#include "core/hal/nvdb_format.hpp"

namespace qferry::hal {

/// A grid to copy, which ends where the next piece starts.
struct GridPiece {
  const std::byte* source;
  std::uint64_t offset;  // in the target
  std::uint32_t head_shift;
};

/// Every grid is aligned to 32 bytes, and so is its size.
struct GatherArgs {
  std::byte* target;
  std::uint64_t bytes;
  /// In the device's memory: `count` pieces, and one that marks the end.
  const GridPiece* pieces;
  std::uint32_t count;
  /// Each becomes grid 0 of 1, in place of its position among `count`.
  bool apart;
};

/// A grid of float32, float64, vec3f or int32.
struct GridRef {
  const std::byte* data;
  std::uint64_t bytes;
  std::uint64_t root;
  std::uint32_t root_tiles;
  GridType type;
};

/// `places` has three columns of real numbers, and `values` a dense row for each of its rows.
struct LookupArgs {
  GridRef grid;
  Matrix places;
  Matrix values;
};

struct SampleArgs : LookupArgs {
  nvdb::Map<float> float_map;
  nvdb::Map<double> double_map;
  StatusWord status;
};

struct DenseArgs {
  GridRef grid;
  std::int32_t min[3];
  std::int64_t extent[3];
  Matrix values;
};

/// Each call only queues work, of which there is some, and allocates no device memory.
class GridKernels : public Interface {
 public:
  /// Copies and renumbers. `on_host` is a copy of the pieces, good until this returns.
  virtual void gather(Stream& stream, const GatherArgs& args,
                      std::span<const GridPiece> on_host) = 0;
  virtual void lookup(Stream& stream, const LookupArgs& args) = 0;
  /// A point that is not finite gives NaN, and is reported.
  virtual void sample(Stream& stream, const SampleArgs& args) = 0;
  virtual void to_dense(Stream& stream, const DenseArgs& args) = 0;
};

}  // namespace qferry::hal
