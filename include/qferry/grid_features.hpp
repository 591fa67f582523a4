// Features are a matrix with a row for each active voxel of a batch of grids, grid after grid.
//
// These calls queue their work, into a new array. The first on a batch that holds other than plain
// index grids waits, and finds its voxels on the host. They throw InvalidArgument for a wrong
// shape, type, pointer, offset or device; OutOfMemory; DeviceError. A point that is not finite is a
// bad row: its result is NaN, and the array's wait() throws BadRow.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "qferry/grid_build.hpp"

namespace qferry::grid {

/// Where each grid's rows start, and where the last end.
[[nodiscard]] QFERRY_API std::vector<std::int64_t> offsets(const GridStorage& grids);
/// Each row's voxel, as three int32. Other tools' index grids may have rows for statistics and for
/// whole tiles, and those get -2^31.
[[nodiscard]] QFERRY_API Array voxels(const Stream& stream, const GridStorage& grids);
/// Each voxel's row as int64, or -1 if its grid lacks it.
[[nodiscard]] QFERRY_API Array index(const Stream& stream, const GridStorage& grids,
                                     const Jagged& voxels);
/// The same for the (2 radius + 1)^3 voxels around each row's own, with z fastest.
[[nodiscard]] QFERRY_API Array neighbors(const Stream& stream, const GridStorage& grids,
                                         int radius = 1);

// Without rounding. float32 gives float32, and any other type float64.
[[nodiscard]] QFERRY_API Array world_to_voxel(const Stream& stream, const GridStorage& grids,
                                              const Jagged& points);
[[nodiscard]] QFERRY_API Array voxel_to_world(const Stream& stream, const GridStorage& grids,
                                              const Jagged& voxels);

// These work in float32 for floats of up to 32 bits, and else in float64.

/// The features at points of the world. A voxel that the grid lacks counts as 0.
[[nodiscard]] QFERRY_API Array sample(const Stream& stream, const GridStorage& grids,
                                      const Jagged& points, const ConstView& features,
                                      Interpolation mode = Interpolation::trilinear);
/// Its transpose, and so its gradient in the features: adds each point's row of `values` to the
/// voxels around it. On a GPU the order of the sums, and so their last bits, vary from run to run.
[[nodiscard]] QFERRY_API Array splat(const Stream& stream, const GridStorage& grids,
                                     const Jagged& points, const ConstView& values,
                                     Interpolation mode = Interpolation::trilinear);
/// A loss's gradient in the points, from `cotangents`, its gradient in their trilinear samples.
[[nodiscard]] QFERRY_API Array sample_vjp(const Stream& stream, const GridStorage& grids,
                                          const Jagged& points, const ConstView& features,
                                          const ConstView& cotangents);

/// The mean counts a voxel that the grid lacks as 0, and the maximum passes over it.
enum class Pooling : std::uint8_t { mean, sum, max };

/// The features of `coarse`, which lies in the frame that coarsen() gives `fine` for this factor.
[[nodiscard]] QFERRY_API Array pool(const Stream& stream, const GridStorage& fine,
                                    const ConstView& features, const GridStorage& coarse,
                                    PerAxis<int> factor, Pooling pooling = Pooling::mean);

// These keep the features' type, and give zeros for a voxel that has none.

/// Each voxel of `fine` gets the features of the one that it falls into. A factor of 1 carries
/// features to another batch in the same frames, such as a dilated one.
[[nodiscard]] QFERRY_API Array upsample(const Stream& stream, const GridStorage& coarse,
                                        const ConstView& features, const GridStorage& fine,
                                        PerAxis<int> factor);
/// As GridStorage::to_dense. `features` are the batch's, or only this grid's.
[[nodiscard]] QFERRY_API Array to_dense(const Stream& stream, const GridStorage& grids,
                                        std::size_t index, const ConstView& features,
                                        std::optional<VoxelBox> box = std::nullopt);

// These read what the grids hold themselves, which must then be of one type and width.

/// As GridStorage::lookup and sample, with places for each grid.
[[nodiscard]] QFERRY_API Array lookup(const Stream& stream, const GridStorage& grids,
                                      const Jagged& voxels);
[[nodiscard]] QFERRY_API Array sample(const Stream& stream, const GridStorage& grids,
                                      const Jagged& points,
                                      Interpolation mode = Interpolation::trilinear);
/// Of all grids or of one: the active values, or an index grid's first channel.
[[nodiscard]] QFERRY_API Array features(const Stream& stream, const GridStorage& grids,
                                        std::optional<std::size_t> index = std::nullopt);

/// Grids on the CPU that hold the features, as fVDB saves them. `axes` is the shape of a row, by
/// default its width. Waits for the features, and throws BadRow if they came of one.
/// A grid of their type keeps its background and inactive values. Throws InvalidArgument if another
/// would lose a background that is not 0.
[[nodiscard]] QFERRY_API GridStorage
with_features(const Stream& stream, const GridStorage& grids, const ConstView& features,
              const std::optional<std::vector<std::int64_t>>& axes = std::nullopt);

}  // namespace qferry::grid
