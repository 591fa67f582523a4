#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>

#include "python/src/bindings.hpp"
#include "qferry/grid.hpp"

namespace qferry::python {
namespace {

using namespace nb::literals;
using NoGil = nb::call_guard<WithoutGil>;
using Corner = std::array<std::int32_t, 3>;

nb::tuple describe_grid(const GridStorage& grids, std::size_t index) {
  const GridInfo& info = grids.info(index);
  return nb::make_tuple(lenient_text(info.name), name_of(info.type), info.bytes, info.active_voxels,
                        info.box.min, info.box.max, info.voxel_size, info.matrix, info.origin);
}

/// Adds the axis of a vector's components.
Tensor shaped(const Array& values, std::vector<std::int64_t> places) {
  if (values.shape().cols > 1) places.push_back(values.shape().cols);
  return {values, places};
}

template <Array (GridStorage::*Read)(const Stream&, std::size_t, const ConstView&) const>
Tensor read_at(const GridStorage& grids, std::size_t index, const Tensor& places,
               std::optional<Stream> stream, bool wait) {
  Call call{{grids.device(), std::move(stream), wait}, {&places}, grids.stream()};
  const Array values = (grids.*Read)(call.stream(), index, call.view(places));
  const bool is_one_place = places.axes().size() < 2;
  return call.finish(shaped(values, std::vector(is_one_place ? 0 : 1, values.shape().rows)));
}

Tensor to_dense(const GridStorage& grids, std::size_t index,
                const std::optional<std::pair<Corner, Corner>>& corners,
                std::optional<Stream> stream, bool wait) {
  Call call{{grids.device(), std::move(stream), wait}, {}, grids.stream()};
  const auto box =
      corners ? std::optional{VoxelBox{corners->first, corners->second}} : std::nullopt;
  const Array values = grids.to_dense(call.stream(), index, box);
  const auto [min, max] = box.value_or(grids.info(index).box);
  std::vector<std::int64_t> extents(3);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    extents[axis] = std::max<std::int64_t>(0, std::int64_t{max.at(axis)} - min.at(axis) + 1);
  }
  return call.finish(shaped(values, extents));
}

}  // namespace

void bind_grids(nb::module_& module) {
  nb::enum_<GridCodec>{module, "GridCodec"}
      .value("none", GridCodec::none)
      .value("zip", GridCodec::zip)
      .value("blosc", GridCodec::blosc)
      .value("raw", GridCodec::raw);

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
      .def("lookup", read_at<&GridStorage::lookup>, "index"_a, "places"_a, "stream"_a.none(),
           "wait"_a)
      .def("sample", read_at<&GridStorage::sample>, "index"_a, "places"_a, "stream"_a.none(),
           "wait"_a)
      .def("to_dense", to_dense, "index"_a, "box"_a.none(), "stream"_a.none(), "wait"_a);
}

}  // namespace qferry::python
