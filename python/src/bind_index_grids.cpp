#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include "python/src/bindings.hpp"
#include "python/src/grid_call.hpp"
#include "qferry/grid_features.hpp"

namespace qferry::python {
namespace {

using namespace nb::literals;
using Offsets = std::vector<std::int64_t>;
using Factor = std::array<int, 3>;
using Queue = std::optional<Stream>;
using PlainFrames =
    std::vector<std::tuple<std::array<double, 3>, std::array<double, 3>, std::string>>;

grid::Frames frames_of(const PlainFrames& plain) {
  grid::Frames frames;
  for (const auto& [size, origin, name] : plain) frames.push_back({size, origin, name});
  return frames;
}

/// With `are_places`, one axis is a single row.
std::pair<Tensor, Offsets> join(const std::vector<const Tensor*>& parts, bool are_places,
                                std::optional<Device> device, Queue stream) {
  Call call{{device, std::move(stream)}, binding::Tensors{parts}};
  std::vector<ConstView> views;
  Axes axes = are_places ? Axes{3} : row_axes(*parts.front());
  for (const Tensor* part : parts) {
    views.push_back(are_places ? call.view(*part) : as_rows(call, *part));
    if (views.back().shape().rows > 0)
      axes = are_places ? Axes{views.back().shape().cols} : row_axes(*part);
  }
  const Jagged all = Jagged::join(call.stream(), views);
  axes.insert(axes.begin(), all.offsets.back());
  return {call.finish({all.rows, axes}), all.offsets};
}

/// Ends a call that has built these.
GridStorage finished(Call& call, const GridStorage& grids) {
  static_cast<void>(call.finish(tensor_of(grids.memory())));
  return grids;
}

GridStorage from_places(const Tensor& places, const Offsets& offsets, bool are_voxels,
                        const PlainFrames& frames, std::optional<Device> device, Queue stream) {
  Call call{{device, std::move(stream)}, {&places}};
  const auto build = are_voxels ? grid::from_voxels : grid::from_points;
  return finished(call, build(call.stream(), {call.view(places), offsets}, frames_of(frames)));
}

std::pair<GridStorage, Tensor> from_dense(const Tensor& rows,
                                          const std::vector<std::array<std::int64_t, 3>>& extents,
                                          const Tensor* mask, const PlainFrames& frames,
                                          std::optional<Device> device, Queue stream) {
  Call call{{device, std::move(stream), true}, {&rows, mask}};
  const auto [grids, features] =
      grid::from_dense(call.stream(), as_rows(call, rows), extents, frames_of(frames),
                       mask != nullptr ? std::optional{as_rows(call, *mask)} : std::nullopt);
  Axes axes = row_axes(rows);
  axes.insert(axes.begin(), features.shape().rows);
  return {grids, call.finish({features, axes})};
}

/// For a call that builds grids of others and one argument.
template <class Argument, auto Build>
GridStorage derive(const GridStorage& grids, const Argument& argument, Queue stream) {
  GridCall call{grids, std::move(stream), false, {}};
  return finished(call, Build(call.stream(), grids, argument));
}

GridStorage prune(const GridStorage& grids, const Tensor& mask, Queue stream) {
  GridCall call{grids, std::move(stream), false, {&mask}};
  return finished(call, grid::prune(call.stream(), grids, as_rows(call, mask)));
}

GridStorage with_features(const GridStorage& grids, const Tensor& features) {
  const GridCall call{grids, std::nullopt, true, {&features}};
  return grid::with_features(call.stream(), grids, as_rows(call, features), row_axes(features));
}

Tensor voxels(const GridStorage& grids, Queue stream, bool wait) {
  GridCall call{grids, std::move(stream), wait, {}};
  return call.finish(tensor_of(grid::voxels(call.stream(), grids)));
}

Tensor neighbors(const GridStorage& grids, int radius, Queue stream, bool wait) {
  GridCall call{grids, std::move(stream), wait, {}};
  const Array rows = grid::neighbors(call.stream(), grids, radius);
  return call.finish_as(rows, {rows.shape().rows}, Axes(3, 2 * radius + 1));
}

/// For a call that gives a number for each place, or three.
template <auto Read>
Tensor at_places(const GridStorage& grids, const Tensor& places, const Offsets& offsets,
                 Queue stream, bool wait) {
  GridCall call{grids, std::move(stream), wait, {&places}};
  const Array result = Read(call.stream(), grids, {call.view(places), offsets});
  return call.finish_as(result, rows_of(places), result.shape().cols == 3 ? Axes{3} : Axes{});
}

Tensor sample(const GridStorage& grids, const Tensor& points, const Offsets& offsets,
              const Tensor& features, Interpolation mode, Queue stream, bool wait) {
  GridCall call{grids, std::move(stream), wait, {&features, &points}};
  return call.finish_as(grid::sample(call.stream(), grids, {call.view(points), offsets},
                                     as_rows(call, features), mode),
                        rows_of(points), row_axes(features));
}

Tensor splat(const GridStorage& grids, const Tensor& points, const Offsets& offsets,
             const Tensor& values, Interpolation mode, Queue stream, bool wait) {
  GridCall call{grids, std::move(stream), wait, {&values, &points}};
  const Array sums =
      grid::splat(call.stream(), grids, {call.view(points), offsets}, as_rows(call, values), mode);
  return call.finish_as(sums, {sums.shape().rows}, row_axes(values));
}

Tensor sample_vjp(const GridStorage& grids, const Tensor& points, const Offsets& offsets,
                  const Tensor& features, const Tensor& cotangents) {
  GridCall call{grids, std::nullopt, false, {&cotangents, &features, &points}};
  return call.finish_as(grid::sample_vjp(call.stream(), grids, {call.view(points), offsets},
                                         as_rows(call, features), as_rows(call, cotangents)),
                        rows_of(points), {3});
}

/// Without a pooling, from coarse to fine.
Tensor resample(const GridStorage& from, const Tensor& features, const GridStorage& to,
                Factor factor, std::optional<grid::Pooling> pooling, Queue stream, bool wait) {
  GridCall call{from, std::move(stream), wait, {&features}};
  const ConstView given = as_rows(call, features);
  const Array rows = pooling ? grid::pool(call.stream(), from, given, to, factor, *pooling)
                             : grid::upsample(call.stream(), from, given, to, factor);
  return call.finish_as(rows, {rows.shape().rows}, row_axes(features));
}

}  // namespace

void bind_index_grids(nb::module_& module) {
  nb::enum_<grid::Pooling>{module, "Pooling"}
      .value("mean", grid::Pooling::mean)
      .value("sum", grid::Pooling::sum)
      .value("max", grid::Pooling::max);

  const auto device = "device"_a.none();
  const auto stream = "stream"_a.none();
  module.def("join_rows", join, "parts"_a, "are_places"_a, device, stream)
      .def("grids_from_places", from_places, "places"_a, "offsets"_a, "are_voxels"_a, "frames"_a,
           device, stream)
      .def("grids_from_dense", from_dense, "rows"_a, "extents"_a, "mask"_a.none(), "frames"_a,
           device, stream);

  nb::borrow<nb::class_<GridStorage>>(nb::type<GridStorage>())
      .def("dilate", derive<int, grid::dilate>, "radius"_a, stream)
      .def("coarsen", derive<Factor, grid::coarsen>, "factor"_a, stream)
      .def("refine", derive<Factor, grid::refine>, "factor"_a, stream)
      .def("unite", derive<GridStorage, grid::unite>, "other"_a, stream)
      .def("prune", prune, "mask"_a, stream)
      .def("with_features", with_features, "features"_a)
      .def("offsets", grid::offsets, nb::call_guard<WithoutGil>{})
      .def("voxels", voxels, stream, "wait"_a)
      .def("neighbors", neighbors, "radius"_a, stream, "wait"_a)
      .def("index", at_places<grid::index>, "places"_a, "offsets"_a, stream, "wait"_a)
      .def("world_to_voxel", at_places<grid::world_to_voxel>, "places"_a, "offsets"_a, stream,
           "wait"_a)
      .def("voxel_to_world", at_places<grid::voxel_to_world>, "places"_a, "offsets"_a, stream,
           "wait"_a)
      .def("sample", sample, "points"_a, "offsets"_a, "features"_a, "mode"_a, stream, "wait"_a)
      .def("splat", splat, "points"_a, "offsets"_a, "values"_a, "mode"_a, stream, "wait"_a)
      .def("sample_vjp", sample_vjp, "points"_a, "offsets"_a, "features"_a, "cotangents"_a)
      .def("resample", resample, "features"_a, "to"_a, "factor"_a, "pooling"_a.none(), stream,
           "wait"_a);
}

}  // namespace qferry::python
