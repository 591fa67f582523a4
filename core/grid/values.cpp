// The grids' own values: lookup, sampling and dense export.
#include <algorithm>

#include "core/grid/reading.hpp"
#include "qferry/grid_features.hpp"

namespace qferry {
namespace detail {
namespace {

using nvdb::refuse;

/// Without its values.
hal::ExportDense plan_export(const hal::GridRef& tree, const GridInfo& info, std::size_t index,
                             std::optional<VoxelBox> box) {
  const auto [min, max] = box.value_or(info.box);
  hal::ExportDense args{tree, {min[0], min[1], min[2]}, {}, {}};
  for (int axis = 0; axis < 3; ++axis) {
    args.extent[axis] = std::max<std::int64_t>(0, std::int64_t{max.at(axis)} - min.at(axis) + 1);
  }
  const auto [x, y, z] = args.extent;
  std::int64_t& voxels = args.values.rows = std::min({x, y, z});
  if (voxels > 0 &&
      (__builtin_mul_overflow(x, y, &voxels) || __builtin_mul_overflow(voxels, z, &voxels))) {
    refuse("a box of ", x, " x ", y, " x ", z, " voxels is too large for any memory");
  }
  if (voxels == 0 && !box && info.active_voxels > 0)
    refuse("grid ", index, " was built without a bounding box; pass one");
  return args;
}

/// Ends the operation with what `read(reading, index)` gives of each grid, for its run of the rows.
template <class Read>
Array read_each(Operation& op, const GridStorage& grids, const std::vector<std::int64_t>& offsets,
                Read read) {
  if (grids.size() == 0) refuse("there are no grids to read");
  std::optional<Operand> all;
  for (std::size_t index = 0; index < grids.size(); ++index) {
    const Operand part = read(Reading{op, batch_of(grids), index}, index);
    if (grids.size() == 1) return op.finish(part);
    if (!all) all = op.result({offsets.back(), part.shape.cols}, part.dtype);
    if (part.dtype != all->dtype || part.shape.cols != all->shape.cols) {
      refuse("grid ", index, " gives rows of ", part.shape.cols, " ", name_of(part.dtype),
             " and grid 0 of ", all->shape.cols, " ", name_of(all->dtype), "; read one at a time");
    }
    op.copy(slice_rows(*all, offsets[index], part.shape.rows), part);
  }
  return op.finish(*all);
}

Operand run_of(const Operand& rows, const std::vector<std::int64_t>& offsets, std::size_t index) {
  return {slice_rows(rows, offsets[index], offsets[index + 1] - offsets[index])};
}

}  // namespace
}  // namespace detail

using detail::Operand;
using detail::Operation;
using detail::Reading;

Array GridStorage::lookup(const Stream& stream, std::size_t index, const ConstView& voxels) const {
  Operation op{stream, "qferry::lookup"};
  const Reading reading{op, *state_, index};
  detail::require_integers(voxels);
  return op.finish(reading.look_up(detail::read_triples(op, voxels, "voxels")));
}

Array GridStorage::sample(const Stream& stream, std::size_t index, const ConstView& points,
                          Interpolation mode) const {
  Operation op{stream, "qferry::sample"};
  const Reading reading{op, *state_, index};
  const Operand places = detail::read_triples(op, points, "points");
  return op.finish(reading.sample(places, mode, op.status()));
}

Array grid::lookup(const Stream& stream, const GridStorage& grids, const Jagged& voxels) {
  Operation op{stream, "qferry::lookup"};
  detail::require_integers(voxels.rows);
  const Operand all = detail::read_jagged(op, voxels, grids.size(), "voxels");
  return detail::read_each(op, grids, voxels.offsets, [&](const Reading& own, std::size_t index) {
    return own.look_up(detail::run_of(all, voxels.offsets, index));
  });
}

Array grid::sample(const Stream& stream, const GridStorage& grids, const Jagged& points,
                   Interpolation mode) {
  Operation op{stream, "qferry::sample"};
  const Operand all = detail::read_jagged(op, points, grids.size(), "points");
  hal::StatusWord status = op.status();
  return detail::read_each(op, grids, points.offsets, [&](const Reading& own, std::size_t index) {
    status.first_row = points.offsets[index];
    return own.sample(detail::run_of(all, points.offsets, index), mode, status);
  });
}

Array GridStorage::to_dense(const Stream& stream, std::size_t index,
                            std::optional<VoxelBox> box) const {
  Operation op{stream, "qferry::to_dense"};
  const Reading reading{op, *state_, index};
  hal::ExportDense args = detail::plan_export(reading.tree(), info(index), index, box);
  return op.finish(reading.read(args.values.rows, [&](const Operand& values) {
    args.values = values;
    op.launch(args);
  }));
}

Array grid::to_dense(const Stream& stream, const GridStorage& grids, std::size_t index,
                     const ConstView& features, std::optional<VoxelBox> box) {
  Operation op{stream, "qferry::to_dense"};
  const GridInfo& info = grids.info(index);
  const detail::GridOperand batch{op, grids};
  const std::int64_t first = batch.topology.row_offsets[index];
  const std::int64_t rows = batch.topology.row_offsets[index + 1] - first;
  const detail::ViewState own =
      features.shape().rows == rows
          ? detail::read_rows(op, features, "features", rows, "voxel")
          : detail::slice_rows(batch.read_features(op, features), first, rows);

  hal::ExportDense args = detail::plan_export(batch.topology.trees[index], info, index, box);
  const Operand indices = op.scratch({args.values.rows, 1}, DType::int64);
  args.values = indices;
  if (indices.shape.rows > 0) op.launch(args);
  return op.finish(detail::take_rows(op, own, indices, -1));
}

Array grid::features(const Stream& stream, const GridStorage& grids,
                     std::optional<std::size_t> index) {
  Operation op{stream, "qferry::features"};
  const detail::GridOperand batch{op, grids};
  if (index) return op.finish(Reading{op, detail::batch_of(grids), *index}.features(batch));
  return detail::read_each(
      op, grids, batch.topology.row_offsets,
      [&](const Reading& own, std::size_t /*index*/) { return own.features(batch); });
}

}  // namespace qferry
