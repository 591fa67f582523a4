// Index grids from points, voxels and dense volumes.
#include <algorithm>

#include "core/grid/builder.hpp"
#include "core/grid/topology.hpp"

namespace qferry {
namespace detail {
namespace {

using Volume = hal::FindDenseRows::Volume;

GridStorage from_places(const Stream& stream, const Jagged& places, const grid::Frames& frames,
                        bool are_voxels) {
  const std::string_view role = are_voxels ? "voxels" : "points";
  const std::vector<Placement> placements = placements_of(frames, check_offsets(places, role));
  std::vector maps(placements.size(), hal::Affine{{1, 0, 0, 0, 1, 0, 0, 0, 1}, {}});
  for (std::size_t i = 0; i < maps.size() && !are_voxels; ++i)
    maps[i] = to_voxels(placements[i].map);

  Builder builder{stream, "qferry::build_grids", placements};
  Operation& op = builder.op;
  const hal::Pieces pieces = builder.reserve(places.rows.shape().rows, false);
  const hal::Places rows = places_of(op, read_triples(op, places.rows, role), places.offsets);
  if (pieces.keys.size() > 0)
    op.launch(hal::PlacePoints{rows, upload(op, std::move(maps)), pieces.keys, op.status()});
  try {
    return builder.finish();
  } catch (const BadRow& error) {
    if (placements.size() < 2 || error.row() >= places.offsets.back()) throw;
    const auto start = std::ranges::upper_bound(places.offsets, error.row()) - 1;
    throw BadRow{error.row(), error.cause(),
                 concat("row ", error.row(), " (row ", error.row() - *start, " of grid ",
                        start - places.offsets.begin(), ")")};
  }
}

/// And then one that marks the end.
std::vector<Volume> volumes_of(const std::vector<std::array<std::int64_t, 3>>& extents) {
  std::vector<Volume> volumes{Volume{}};
  for (const auto& extent : extents) {
    std::int64_t voxels = 1;
    for (const std::int64_t length : extent) {
      if (length < 0) nvdb::refuse("a volume cannot be ", length, " voxels long");
      require_voxel_count(length);
      require_voxel_count(voxels *= length);
    }
    std::ranges::copy(extent, volumes.back().extent);
    volumes.push_back({volumes.back().first_row + voxels, {}});
    require_voxel_count(volumes.back().first_row);
  }
  return volumes;
}

/// The rows of `dense` that the grids' voxels have.
Array take_dense(const Stream& stream, const GridStorage& grids, const std::vector<Volume>& volumes,
                 const ConstView& dense, std::string_view role) {
  Operation op{stream, "qferry::from_dense"};
  const GridOperand batch{op, grids};
  const Operand source = read_rows(op, dense, role, volumes.back().first_row, "voxel");
  const Operand rows = op.scratch({batch.topology.rows(), 1}, DType::int64);
  if (rows.shape.rows > 0) {
    op.launch(
        hal::FindDenseRows{batch.voxels(op), upload(op, volumes), span_of<std::int64_t>(rows)});
  }
  return op.finish(take_rows(op, source, rows, 0));
}

}  // namespace
}  // namespace detail

GridStorage grid::from_points(const Stream& stream, const Jagged& points, const Frames& frames) {
  return detail::from_places(stream, points, frames, false);
}

GridStorage grid::from_voxels(const Stream& stream, const Jagged& voxels, const Frames& frames) {
  detail::require_integers(voxels.rows);
  return detail::from_places(stream, voxels, frames, true);
}

grid::Featured grid::from_dense(const Stream& stream, const ConstView& volumes,
                                const std::vector<std::array<std::int64_t, 3>>& extents,
                                const Frames& frames, const std::optional<ConstView>& mask) {
  using namespace detail;
  const std::vector<Volume> layout = volumes_of(extents);
  if (volumes.shape().rows != layout.back().first_row) {
    nvdb::refuse("the extents hold ", counted(layout.back().first_row, "voxel"),
                 ", but the volumes have ", counted(volumes.shape().rows, "row"));
  }
  GridStorage grids = [&] {
    Builder builder{stream, "qferry::build_grids", placements_of(frames, extents.size())};
    HostPieces pieces;
    for (std::uint32_t i = 0; i < extents.size(); ++i) {
      if (layout[i + 1].first_row > layout[i].first_row) pieces.add_box(i, {}, extents[i]);
    }
    builder.add(std::move(pieces));
    return builder.finish();
  }();
  if (mask) {
    const CancelScope uninterrupted{nullptr};
    grids =
        prune(stream, grids, take_dense(stream, grids, layout, as_column(*mask), "mask's values"));
  }
  return {grids, take_dense(stream, grids, layout, volumes, "volumes")};
}

}  // namespace qferry
