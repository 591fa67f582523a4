// Between voxels and rows, and between the rows of two batches.
#include "core/grid/placement.hpp"
#include "core/grid/topology.hpp"
#include "qferry/grid_features.hpp"

namespace qferry {
namespace detail {
namespace {

Shape shape_of_rows(const hal::Places& voxels, const AxisRules& rules) {
  return {voxels.rows.rows, std::int64_t{rules[0].count} * rules[1].count * rules[2].count};
}

void find_rows(Operation& op, const GridOperand& batch, const hal::Places& voxels,
               const AxisRules& rules, const Operand& rows) {
  if (rows.shape.rows > 0)
    op.launch(hal::FindRows{batch.table, voxels, {rules[0], rules[1], rules[2]}, rows});
}

/// For each row of `from`, the rows of `to` that it leads to.
Operand rows_between(Operation& op, const GridOperand& from, const GridOperand& to,
                     const AxisRules& rules) {
  const hal::Places voxels = from.voxels(op);
  Operand rows = op.scratch(shape_of_rows(voxels, rules), DType::int64);
  find_rows(op, to, voxels, rules, rows);
  return rows;
}

Array move_places(const Stream& stream, const GridStorage& grids, const Jagged& places,
                  bool to_world) {
  Operation op{stream, to_world ? "qferry::voxel_to_world" : "qferry::world_to_voxel"};
  const GridOperand batch{op, grids};
  const hal::Places given = batch.read_places(op, places, to_world ? "voxels" : "points");
  const bool is_single = given.rows.dtype == DType::float32;
  const Operand moved = op.result(places.rows.shape(), is_single ? DType::float32 : DType::float64);
  const hal::Move move = to_world ? hal::Move::to_world : hal::Move::to_voxels;
  if (moved.shape.rows > 0)
    op.launch(hal::MovePlaces{batch.table, given, move, moved, op.status()});
  return op.finish(moved);
}

}  // namespace
}  // namespace detail

using detail::GridOperand;
using detail::Operand;
using detail::Operation;

std::vector<std::int64_t> grid::offsets(const GridStorage& grids) {
  return detail::topology_of(detail::batch_of(grids)).row_offsets;
}

Array grid::voxels(const Stream& stream, const GridStorage& grids) {
  Operation op{stream, "qferry::voxels"};
  const GridOperand batch{op, grids};
  const Operand all = op.result({batch.topology.rows(), 3}, DType::int32);
  batch.list_voxels(op, all, 0, grids.size());
  return op.finish(all);
}

Array grid::index(const Stream& stream, const GridStorage& grids, const Jagged& voxels) {
  Operation op{stream, "qferry::index"};
  const GridOperand batch{op, grids};
  detail::require_integers(voxels.rows);
  const hal::Places given = batch.read_places(op, voxels, "voxels");
  const Operand rows = op.result({given.rows.rows, 1}, DType::int64);
  detail::find_rows(op, batch, given, {}, rows);
  return op.finish(rows);
}

Array grid::neighbors(const Stream& stream, const GridStorage& grids, int radius) {
  const detail::AxisRules rules = detail::to_neighbors(radius);
  Operation op{stream, "qferry::neighbors"};
  const GridOperand batch{op, grids};
  const hal::Places own = batch.voxels(op);
  const Operand rows = op.result(detail::shape_of_rows(own, rules), DType::int64);
  detail::find_rows(op, batch, own, rules, rows);
  return op.finish(rows);
}

Array grid::world_to_voxel(const Stream& stream, const GridStorage& grids, const Jagged& points) {
  return detail::move_places(stream, grids, points, false);
}

Array grid::voxel_to_world(const Stream& stream, const GridStorage& grids, const Jagged& voxels) {
  return detail::move_places(stream, grids, voxels, true);
}

Array grid::pool(const Stream& stream, const GridStorage& fine, const ConstView& features,
                 const GridStorage& coarse, PerAxis<int> factor, Pooling pooling) {
  detail::require_same_place(detail::batch_of(fine), detail::batch_of(coarse), factor);
  Operation op{stream, "qferry::pool"};
  const GridOperand source{op, fine};
  const Operand given = source.read_features(op, features);
  const Operand windows =
      detail::rows_between(op, {op, coarse}, source, detail::to_children(factor));
  const Operand pooled =
      op.result({windows.shape.rows, given.shape.cols}, detail::working_type(given.dtype));
  const double scale = pooling == Pooling::mean ? 1 / static_cast<double>(windows.shape.cols) : 1;
  if (!detail::is_empty(pooled.shape))
    op.launch(hal::PoolRows{windows, given, pooling == Pooling::max, scale, pooled});
  return op.finish(pooled);
}

Array grid::upsample(const Stream& stream, const GridStorage& coarse, const ConstView& features,
                     const GridStorage& fine, PerAxis<int> factor) {
  detail::require_same_place(detail::batch_of(fine), detail::batch_of(coarse), factor);
  Operation op{stream, "qferry::upsample"};
  const GridOperand source{op, coarse};
  const Operand given = source.read_features(op, features);
  const Operand parents = detail::rows_between(op, {op, fine}, source, detail::to_parents(factor));
  return op.finish(detail::take_rows(op, given, parents, 0));
}

}  // namespace qferry
