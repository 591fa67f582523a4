#include "core/grid/reading.hpp"

#include "core/base/dtype.hpp"
#include "core/grid/placement.hpp"
#include "core/grid/sample.hpp"

namespace qferry::detail {

Reading::Reading(Operation& op, const GridBatch& batch, std::size_t index)
    : op_{op}, batch_{batch}, index_{index}, grid_{batch.at(index)} {
  require_on(op.stream(), batch);
  if (!nvdb::value_form(facts().info.type)) {
    nvdb::refuse("grid ", index, " holds ", name_of(facts().info.type),
                 ", whose values qferry does not read");
  }
  op.read_in_place(batch.memory);
}

Operand Reading::channel() const {
  const auto [offset, rows, form, has_background] = facts().channel.value();
  return {row_major_view(batch_.data(grid_) + offset, form.dtype, {rows, form.cols})};
}

std::int32_t Reading::skipped_rows() const {
  return facts().channel && facts().channel->has_background ? 1 : 0;
}

hal::GridTable Reading::table() const {
  const std::int64_t rows = facts().channel ? facts().channel->rows - skipped_rows() : 0;
  require_voxel_count(rows);
  const hal::Affine map = to_voxels(facts().header.double_map);
  const hal::IndexGrid grid{tree(), skipped_rows(), rows, nullptr, 0, false, map, {}};
  return {upload(op_, std::vector{grid}), {tree().data, tree().bytes}, {}};
}

Operand Reading::read(std::int64_t rows, const std::function<void(const Operand&)>& fill) const {
  const auto [dtype, cols] = nvdb::value_form(facts().info.type).value();
  const bool has_channel = facts().channel.has_value();
  Operand values = has_channel ? op_.scratch({rows, 1}, dtype) : op_.result({rows, cols}, dtype);
  if (rows > 0) fill(values);
  return has_channel ? take_rows(op_, channel(), values, skipped_rows() - 1) : values;
}

Operand Reading::look_up(const Operand& voxels) const {
  return read(voxels.shape.rows, [&](const Operand& values) {
    op_.launch(hal::LookUpVoxels{tree(), voxels, values});
  });
}

Operand Reading::sample(const Operand& points, Interpolation mode, hal::StatusWord status) const {
  if (facts().channel)
    return sample_rows(op_, table(), {points, {}}, channel(), mode, skipped_rows() - 1, status);
  const nvdb::Header& header = facts().header;
  if (nvdb::is_index(header.type))
    nvdb::refuse(
        "grid ", index_,
        " is an index grid that holds no features to sample; pass some, or write it with them");
  if (mode == Interpolation::nearest) {
    // Rounded as in building, so that a point finds the voxel that it made.
    const Operand voxels = op_.scratch(points.shape, DType::float64);
    if (points.shape.rows > 0)
      op_.launch(
          hal::MovePlaces{table(), {points, {}}, hal::Move::to_nearest_voxel, voxels, status});
    return look_up(voxels);
  }
  if (is_integer(nvdb::value_form(header.type)->dtype)) {
    nvdb::refuse("grid ", index_, " holds ", name_of(header.type),
                 ", which cannot be interpolated; take the nearest voxel, or look it up");
  }
  return read(points.shape.rows, [&](const Operand& values) {
    op_.launch(
        hal::SampleGrid{{tree(), points, values}, header.float_map, header.double_map, status});
  });
}

Operand Reading::features(const GridOperand& batch) const {
  if (!facts().info.feature_axes)
    nvdb::refuse("grid ", index_, " is an index grid that holds no features");
  const std::vector<std::int64_t>& offsets = batch.topology.row_offsets;
  const std::int64_t rows = offsets[index_ + 1] - offsets[index_];
  // Only an index of the active voxels alone numbers the rows as the batch does.
  if (batch.topology.trees[index_].type != facts().info.type) {
    const Operand voxels = op_.scratch({rows, 3}, DType::int32);
    batch.list_voxels(op_, voxels, index_, index_ + 1);
    return look_up(voxels);
  }
  const Operand all = channel();
  if (all.shape.rows - skipped_rows() != rows) {
    nvdb::refuse("grid ", index_, " has ", counted(rows, "row"), ", but features for ",
                 all.shape.rows - skipped_rows());
  }
  Operand copy = op_.result({rows, all.shape.cols}, all.dtype);
  op_.copy(copy, slice_rows(all, skipped_rows(), rows));
  return copy;
}

}  // namespace qferry::detail
