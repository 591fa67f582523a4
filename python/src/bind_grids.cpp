#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>

#include "python/src/bindings.hpp"
#include "python/src/grid_call.hpp"
#include "qferry/grid_features.hpp"

namespace qferry::python {
namespace {

using namespace nb::literals;
using NoGil = nb::call_guard<WithoutGil>;
using Corner = std::array<std::int32_t, 3>;

nb::tuple describe_grid(const GridStorage& grids, std::size_t index) {
  const GridInfo& info = grids.info(index);
  return nb::make_tuple(lenient_text(info.name), name_of(info.type), info.bytes, info.active_voxels,
                        info.box.min, info.box.max, info.voxel_size, info.matrix, info.origin,
                        info.feature_axes);
}

/// Those of the features in an index grid, and else one for a vector's components.
Axes value_axes(const GridInfo& info, const Array& values) {
  const bool is_index = info.type >= GridType::index && info.type <= GridType::on_index_mask;
  if (is_index) return info.feature_axes.value_or(Axes{});
  return values.shape().cols > 1 ? Axes{values.shape().cols} : Axes{};
}

/// Without a mode, a lookup.
Tensor read_at(const GridStorage& grids, std::size_t index, const Tensor& places,
               std::optional<Interpolation> mode, std::optional<Stream> stream, bool wait) {
  GridCall call{grids, std::move(stream), wait, {&places}};
  const Array values = mode ? grids.sample(call.stream(), index, call.view(places), *mode)
                            : grids.lookup(call.stream(), index, call.view(places));
  return call.finish_as(values, rows_of(places), value_axes(grids.info(index), values));
}

/// The same, with places for each grid.
Tensor read_each_at(const GridStorage& grids, const Tensor& places, const Axes& offsets,
                    std::optional<Interpolation> mode, std::optional<Stream> stream, bool wait) {
  GridCall call{grids, std::move(stream), wait, {&places}};
  const Jagged all{call.view(places), offsets};
  const Array values = mode ? grid::sample(call.stream(), grids, all, *mode)
                            : grid::lookup(call.stream(), grids, all);
  return call.finish_as(values, rows_of(places), value_axes(grids.info(0), values));
}

Tensor to_dense(const GridStorage& grids, std::size_t index,
                const std::optional<std::pair<Corner, Corner>>& corners, const Tensor* features,
                std::optional<Stream> stream, bool wait) {
  GridCall call{grids, std::move(stream), wait, {features}};
  const auto box =
      corners ? std::optional{VoxelBox{corners->first, corners->second}} : std::nullopt;
  const Array values = features != nullptr ? grid::to_dense(call.stream(), grids, index,
                                                            as_rows(call, *features), box)
                                           : grids.to_dense(call.stream(), index, box);
  const auto [min, max] = box.value_or(grids.info(index).box);
  Axes extents(3);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    extents[axis] = std::max<std::int64_t>(0, std::int64_t{max.at(axis)} - min.at(axis) + 1);
  }
  return call.finish_as(
      values, extents,
      features != nullptr ? row_axes(*features) : value_axes(grids.info(index), values));
}

Tensor held_features(const GridStorage& grids, std::optional<std::size_t> index,
                     std::optional<Stream> stream, bool wait) {
  GridCall call{grids, std::move(stream), wait, {}};
  const Array rows = grid::features(call.stream(), grids, index);
  return call.finish_as(rows, {rows.shape().rows},
                        grids.info(index.value_or(0)).feature_axes.value());
}

GridStorage from_bytes(const Stream& stream, const nb::bytes& bytes,
                       std::optional<std::size_t> max_bytes, bool repair) {
  const std::span all{static_cast<const std::byte*>(bytes.data()), bytes.size()};
  const WithoutGil unlocked;
  return GridStorage::from_bytes(stream, all, {std::nullopt, max_bytes, repair});
}

}  // namespace

void bind_grids(nb::module_& module) {
  nb::enum_<GridCodec>{module, "GridCodec"}
      .value("none", GridCodec::none)
      .value("zip", GridCodec::zip)
      .value("blosc", GridCodec::blosc)
      .value("raw", GridCodec::raw);

  nb::enum_<Interpolation>{module, "Interpolation"}
      .value("trilinear", Interpolation::trilinear)
      .value("nearest", Interpolation::nearest);

  nb::class_<GridStorage>{module, "GridStorage"}
      .def_static(
          "read",
          [](const Stream& stream, const std::filesystem::path& path,
             std::optional<std::vector<std::size_t>> indices, std::optional<std::size_t> max_bytes,
             bool repair) {
            return GridStorage::read(stream, path, {std::move(indices), max_bytes, repair});
          },
          "stream"_a, "path"_a, "indices"_a.none(), "max_bytes"_a.none(), "repair"_a, NoGil{})
      .def_static(
          "merge",
          [](const Stream& stream, const std::vector<GridStorage>& sources) {
            return GridStorage::merge(stream, sources);
          },
          "stream"_a, "sources"_a, NoGil{})
      .def_static("from_bytes", from_bytes, "stream"_a, "bytes"_a, "max_bytes"_a.none(), "repair"_a)
      .def("memory", [](const GridStorage& self) { return tensor_of(self.memory(), true); })
      .def("find", &GridStorage::find, "name"_a)
      .def_prop_ro("size", &GridStorage::size)
      .def_prop_ro("bytes", &GridStorage::bytes)
      .def_prop_ro("stream", [](const GridStorage& self) { return Stream{self.stream()}; })
      .def("describe", describe_grid, "index"_a)
      .def("write", &GridStorage::write, "path"_a, "codec"_a, NoGil{})
      .def(
          "to", [](const GridStorage& self, const Stream& stream) { return self.to(stream); },
          "stream"_a, NoGil{})
      .def(
          "select",
          [](const GridStorage& self, const std::vector<std::size_t>& indices) {
            return self.select(self.stream(), indices);
          },
          "indices"_a, NoGil{})
      .def("read_at", read_at, "index"_a, "places"_a, "mode"_a.none(), "stream"_a.none(), "wait"_a)
      .def("read_each_at", read_each_at, "places"_a, "offsets"_a, "mode"_a.none(),
           "stream"_a.none(), "wait"_a)
      .def("to_dense", to_dense, "index"_a, "box"_a.none(), "features"_a.none(), "stream"_a.none(),
           "wait"_a)
      .def("features", held_features, "index"_a.none(), "stream"_a.none(), "wait"_a);
}

}  // namespace qferry::python
