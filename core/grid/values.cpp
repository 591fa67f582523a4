// The values of one grid: lookup, sampling and dense export.
#include <algorithm>

#include "core/base/dtype.hpp"
#include "core/grid/placement.hpp"
#include "core/grid/sample.hpp"
#include "core/grid/topology.hpp"
#include "qferry/grid_features.hpp"

namespace qferry {
namespace detail {
namespace {

using nvdb::refuse;

/// One grid, and an operation that reads it.
class Reading {
 public:
  Reading(Operation& op, const GridBatch& batch, std::size_t index)
      : op_{op}, batch_{batch}, grid_{batch.at(index)} {
    require_on(op.stream(), batch);
    if (!nvdb::value_form(facts().info.type)) {
      refuse("grid ", index, " holds ", name_of(facts().info.type),
             ", whose values qferry does not read");
    }
    op.read_in_place(batch.memory);
  }

  [[nodiscard]] const nvdb::GridFacts& facts() const { return *grid_.facts; }
  [[nodiscard]] hal::GridRef ref() const { return batch_.ref(grid_); }

  /// A new result of `rows` values, which `fill(values)` takes from the tree.
  template <class Fill>
  [[nodiscard]] Operand read(std::int64_t rows, Fill fill) const {
    const auto [dtype, cols] = nvdb::value_form(facts().info.type).value();
    const auto& held = facts().channel;
    Operand values = held ? op_.scratch({rows, 1}, dtype) : op_.result({rows, cols}, dtype);
    if (rows > 0) fill(values);
    return held ? take_rows(op_, channel(), values, held->has_background ? 0 : -1) : values;
  }

  [[nodiscard]] Operand look_up(const Operand& voxels) const {
    return read(voxels.shape.rows, [&](const Operand& values) {
      op_.launch(hal::LookUpVoxels{ref(), voxels, values});
    });
  }

  [[nodiscard]] Operand channel() const {
    const auto [offset, rows, form, has_background] = facts().channel.value();
    return {row_major_view(batch_.data(grid_) + offset, form.dtype, {rows, form.cols})};
  }

  [[nodiscard]] Operand sample_channel(const Operand& points, Interpolation mode) const {
    const std::int32_t skipped = facts().channel->has_background ? 1 : 0;
    require_voxel_count(facts().channel->rows);
    const hal::IndexGrid grid{ref(), skipped, facts().channel->rows - skipped,      nullptr,
                              0,     false,   to_voxels(facts().header.double_map), {}};
    const hal::GridTable table{upload(op_, std::vector{grid}), {ref().data, ref().bytes}, {}};
    return sample_rows(op_, table, {points, {}}, channel(), mode, skipped - 1);
  }

 private:
  Operation& op_;
  const GridBatch& batch_;
  const StoredGrid& grid_;
};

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
  const nvdb::Header& header = reading.facts().header;
  const Operand places = detail::read_triples(op, points, "points");
  if (reading.facts().channel) return op.finish(reading.sample_channel(places, mode));
  if (nvdb::is_index(header.type))
    nvdb::refuse("grid ", index, " is an index grid that holds no features; pass them");
  if (detail::is_integer(nvdb::value_form(header.type)->dtype)) {
    nvdb::refuse("grid ", index, " holds ", name_of(header.type),
                 ", which cannot be interpolated, only looked up");
  }
  return op.finish(reading.read(places.shape.rows, [&](const Operand& values) {
    op.launch(hal::SampleGrid{{reading.ref(), places, values},
                              header.float_map,
                              header.double_map,
                              mode == Interpolation::nearest,
                              op.status()});
  }));
}

Array GridStorage::to_dense(const Stream& stream, std::size_t index,
                            std::optional<VoxelBox> box) const {
  Operation op{stream, "qferry::to_dense"};
  const Reading reading{op, *state_, index};
  hal::ExportDense args = detail::plan_export(reading.ref(), info(index), index, box);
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

Array grid::features(const Stream& stream, const GridStorage& grids, std::size_t index) {
  Operation op{stream, "qferry::features"};
  const Reading reading{op, detail::batch_of(grids), index};
  if (!grids.info(index).feature_axes)
    nvdb::refuse("grid ", index, " is an index grid that holds no features");
  const detail::GridOperand batch{op, grids};
  const std::int64_t rows =
      batch.topology.row_offsets[index + 1] - batch.topology.row_offsets[index];

  // Only an index of the active voxels alone numbers the rows as the batch does.
  if (batch.topology.trees[index].type == grids.info(index).type) {
    const Operand all = reading.channel();
    const std::int64_t skipped = reading.facts().channel->has_background ? 1 : 0;
    if (all.shape.rows - skipped != rows) {
      nvdb::refuse("grid ", index, " has ", detail::counted(rows, "row"), ", but features for ",
                   all.shape.rows - skipped);
    }
    const Operand copy = op.result({rows, all.shape.cols}, all.dtype);
    op.copy(copy, detail::slice_rows(all, skipped, rows));
    return op.finish(copy);
  }
  const Operand own = op.scratch({rows, 3}, DType::int32);
  batch.list_voxels(op, own, index, index + 1);
  return op.finish(reading.look_up(own));
}

}  // namespace qferry
