// From pieces to a batch of index grids.
#pragma once

#include <vector>

#include "core/base/cancel.hpp"
#include "core/grid/operands.hpp"
#include "core/grid/placement.hpp"
#include "core/hal/grid_build.hpp"

namespace qferry::detail {

/// Pieces that the host makes.
struct HostPieces {
  /// The voxels from `min` up to, and without, `end`. `min` is the corner of a leaf.
  void add_box(std::uint32_t grid, std::array<std::int64_t, 3> min,
               std::array<std::int64_t, 3> end);

  std::vector<hal::PieceKey> keys;
  std::vector<hal::LeafMask> masks;
};

/// Make one, have `op` fill the pieces that reserve() gives, and call finish().
class Builder {
 public:
  Builder(const Stream& stream, const char* name, std::vector<Placement> placements);

  /// Once. Without masks, a piece is the one voxel of its key.
  [[nodiscard]] hal::Pieces reserve(std::int64_t count, bool has_masks);
  /// In place of that.
  void add(HostPieces pieces);
  /// Waits for the pieces, throws the errors that `op` has, and queues the rest.
  [[nodiscard]] GridStorage finish();

 private:
  // The host sizes the grids by what the kernels count, so those must not end early.
  CancelScope uninterrupted_{nullptr};
  std::vector<Placement> placements_;
  ViewState workspace_;
  hal::Joining joining_{};

  [[nodiscard]] std::vector<hal::GridTally> tally();

 public:
  Operation op;
};

}  // namespace qferry::detail
