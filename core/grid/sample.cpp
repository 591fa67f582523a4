// Features from voxels to points, and back.
#include "core/grid/sample.hpp"

#include "core/grid/topology.hpp"
#include "qferry/grid_features.hpp"

namespace qferry {
namespace detail {
namespace {

/// Finds the points' cells, if there are any, and calls `use` with them.
template <class Use>
void with_cells(Operation& op, const hal::GridTable& table, const hal::Places& points, DType real,
                Interpolation mode, std::int32_t absent, hal::StatusWord status, Use use) {
  const auto run = [&]<class Real>(Real /*zero*/) {
    const auto cells = scratch<hal::Cell<Real>>(op, points.rows.rows);
    op.launch(
        hal::FindCells<Real>{table, points, mode == Interpolation::nearest, absent, cells, status});
    use(hal::Span<const hal::Cell<Real>>{cells});
  };
  if (points.rows.rows == 0) return;
  if (real == DType::float32) return run(0.0F);
  run(0.0);
}

}  // namespace

Operand sample_rows(Operation& op, const hal::GridTable& table, const hal::Places& points,
                    const Operand& features, Interpolation mode, std::int32_t absent,
                    hal::StatusWord status) {
  const DType real = working_type(features.dtype);
  const Operand source = converted(op, features, real);
  Operand values = op.result({points.rows.rows, features.shape.cols}, real);
  with_cells(op, table, points, real, mode, absent, status,
             [&]<class Real>(hal::Span<const hal::Cell<Real>> cells) {
               if (!is_empty(values.shape)) op.launch(hal::BlendRows<Real>{cells, source, values});
             });
  return values;
}

}  // namespace detail

Array grid::sample(const Stream& stream, const GridStorage& grids, const Jagged& points,
                   const ConstView& features, Interpolation mode) {
  using namespace detail;
  Operation op{stream, "qferry::sample"};
  const GridOperand batch{op, grids};
  const hal::Places places = batch.read_places(op, points, "points");
  const Operand rows = batch.read_features(op, features);
  return op.finish(sample_rows(op, batch.table, places, rows, mode, -1, op.status()));
}

Array grid::splat(const Stream& stream, const GridStorage& grids, const Jagged& points,
                  const ConstView& values, Interpolation mode) {
  using namespace detail;
  Operation op{stream, "qferry::splat"};
  const GridOperand batch{op, grids};
  const hal::Places places = batch.read_places(op, points, "points");
  const DType real = working_type(values.dtype());
  const Operand source =
      converted(op, read_rows(op, values, "values", places.rows.rows, "point"), real);
  const Operand sums = op.result({batch.topology.rows(), source.shape.cols}, real);
  op.zero(sums);
  with_cells(op, batch.table, places, real, mode, -1, op.status(),
             [&]<class Real>(hal::Span<const hal::Cell<Real>> cells) {
               if (!is_empty(sums.shape)) op.launch(hal::SplatRows<Real>{cells, source, sums});
             });
  return op.finish(sums);
}

Array grid::sample_vjp(const Stream& stream, const GridStorage& grids, const Jagged& points,
                       const ConstView& features, const ConstView& cotangents) {
  using namespace detail;
  Operation op{stream, "qferry::sample_vjp"};
  const GridOperand batch{op, grids};
  const hal::Places places = batch.read_places(op, points, "points");
  const DType real = working_type(features.dtype());
  const Operand source = converted(op, batch.read_features(op, features), real);
  const Operand given =
      converted(op, read_rows(op, cotangents, "cotangents", places.rows.rows, "point"), real);
  if (given.shape.cols != source.shape.cols) {
    nvdb::refuse("the features have ", counted(source.shape.cols, "column"),
                 ", but the cotangents ", given.shape.cols);
  }
  const Operand gradients = op.result(points.rows.shape(), working_type(places.rows.dtype));
  with_cells(
      op, batch.table, places, real, Interpolation::trilinear, -1, op.status(),
      [&]<class Real>(hal::Span<const hal::Cell<Real>> cells) {
        op.launch(hal::PointGradients<Real>{batch.table, places, cells, source, given, gradients});
      });
  return op.finish(gradients);
}

}  // namespace qferry
