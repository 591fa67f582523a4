// Batches of index grids, which hold only which voxels exist. Their features lie beside them, as
// the rows of an ordinary array: see <qferry/grid_features.hpp>.
//
// Each call builds its whole batch at once, and waits for `stream` once, to learn the size. It
// throws OutOfMemory before it allocates grids that cannot fit; InvalidArgument for a wrong width,
// type, pointer, offset or device, and for 2^31 voxels or more; DeviceError.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "qferry/grid.hpp"
#include "qferry/jagged.hpp"

namespace qferry::grid {

/// A number for each of x, y and z, or one for all three.
template <class T>
struct PerAxis : std::array<T, 3> {
  constexpr PerAxis(T all) : std::array<T, 3>{all, all, all} {}
  constexpr PerAxis(T x, T y, T z) : std::array<T, 3>{x, y, z} {}
  constexpr PerAxis(std::array<T, 3> each) : std::array<T, 3>{each} {}
};

/// Voxel ijk is centred on `origin` + ijk x `voxel_size` in the world.
struct Frame {
  PerAxis<double> voxel_size = 1;
  PerAxis<double> origin = 0;
  /// Of at most 255 bytes.
  std::string name = {};
};

/// One for each grid, or one for all.
using Frames = std::vector<Frame>;

/// The voxels that hold a row of `points`: x, y and z in the world. Throws BadRow for a point that
/// is not finite, or whose voxel lies beyond 32-bit coordinates.
[[nodiscard]] QFERRY_API GridStorage from_points(const Stream& stream, const Jagged& points,
                                                 const Frames& frames);
/// From rows of three integers, in any order and with any repeats.
[[nodiscard]] QFERRY_API GridStorage from_voxels(const Stream& stream, const Jagged& voxels,
                                                 const Frames& frames = {Frame{}});

struct Featured {
  GridStorage grids;
  Array features;
};

/// Each volume has a row for each voxel of its extent, from voxel 0 on and with z fastest. Takes
/// all the voxels, or those whose row of `mask` is not 0, which waits a second time.
[[nodiscard]] QFERRY_API Featured
from_dense(const Stream& stream, const ConstView& volumes,
           const std::vector<std::array<std::int64_t, 3>>& extents,
           const Frames& frames = {Frame{}}, const std::optional<ConstView>& mask = std::nullopt);

// These take the active voxels of grids of any type, and keep the names, up to 255 bytes.

/// Adds all voxels within `radius` along each axis, up to 256. Waits once for every 8.
[[nodiscard]] QFERRY_API GridStorage dilate(const Stream& stream, const GridStorage& grids,
                                            int radius = 1);
/// Voxel ijk falls into floor(ijk / factor), in a frame that keeps its place in the world.
/// A factor is from 1 to 256.
[[nodiscard]] QFERRY_API GridStorage coarsen(const Stream& stream, const GridStorage& grids,
                                             PerAxis<int> factor);
/// Each voxel becomes all those that would fall into it. A factor over 8 may wait several times.
[[nodiscard]] QFERRY_API GridStorage refine(const Stream& stream, const GridStorage& grids,
                                            PerAxis<int> factor);
/// Keeps the voxels whose value in `mask`, a row or a column of bool or integers, is not 0.
[[nodiscard]] QFERRY_API GridStorage prune(const Stream& stream, const GridStorage& grids,
                                           const ConstView& mask);
/// Grid by grid. Throws InvalidArgument unless each pair lies in one frame.
[[nodiscard]] QFERRY_API GridStorage unite(const Stream& stream, const GridStorage& first,
                                           const GridStorage& second);

}  // namespace qferry::grid
