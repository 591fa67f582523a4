// NanoVDB is the reference for a grid's own values, and a sum over all voxels for features.
#include <map>

#include "tests/conformance/entry.hpp"
#include "tests/grid/nanovdb_oracle.hpp"

namespace qferry::test {
namespace {

const upstream::Bytes& small_grid() {
  static const upstream::Bytes grid = [] {
    upstream::Recipe recipe{.type = GridType::vec3f};
    for (int i = 0; i < 1000; i += 3)
      recipe.voxels.push_back({i / 100 - 2, i / 10 % 10 - 2, i % 10 - 2});
    return upstream::new_nanovdb().build(recipe);
  }();
  return grid;
}

/// Kept, because making one during a capture would be refused before the call under test is.
const GridStorage& grid_on(Device device) {
  static auto* const grids = new std::map<std::string, GridStorage>;
  return grids->try_emplace(device.name(), Stream{device}, small_grid()).first->second;
}

/// The 27 voxels around the world's origin.
const GridStorage& cube_on(Device device) {
  static auto* const grids = new std::map<std::string, GridStorage>;
  if (!grids->contains(device.name())) {
    const Stream stream{device};
    const GridStorage corner = grid::from_voxels(stream, Rows<int>{{1, 3}, {1, 1, 1}}, {{1, -1}});
    grids->emplace(device.name(), grid::dilate(stream, corner));
  }
  return grids->at(device.name());
}

double weight_in_cube(const std::vector<double>& point, std::int64_t row) {
  const std::array voxel{row / 9 - 1, row / 3 % 3 - 1, row % 3 - 1};
  double weight = 1;
  for (int axis = 0; axis < 3; ++axis)
    weight *= std::max(0.0, 1 - std::abs(point[axis] - static_cast<double>(voxel[axis])));
  return weight;
}

template <class Place>
std::vector<Place> places_in(const Values& rows) {
  using Number = typename Place::value_type;
  std::vector<Place> places(rows.shape.rows);
  for (std::size_t i = 0; i < rows.values.size(); ++i)
    places[i / 3][i % 3] = static_cast<Number>(rows.values[i].real());
  return places;
}

Values vectors_of(const std::vector<double>& parts) {
  return {{{std::ssize(parts) / 3, 3}, {parts.begin(), parts.end()}}, DType::float32};
}

std::vector<Entry> entries_of_grids() {
  const auto places = [](auto& random, auto rows, DType dtype) {
    for (const Device device : tested_devices()) static_cast<void>(grid_on(device));
    return Inputs{random_values(random, {rows, 3}, dtype)};
  };
  const auto looked_up = [](const std::vector<upstream::Voxel>& voxels) {
    return vectors_of(upstream::new_nanovdb().lookup(small_grid(), voxels));
  };
  const Entry lookup{
      .name = "grid_lookup",
      .inputs = places,
      .reference = [=](const Inputs& in) { return looked_up(places_in<upstream::Voxel>(in[0])); },
      .run = [](const Stream& stream,
                const Views& in) { return grid_on(stream.device()).lookup(stream, 0, in[0]); },
      .types = {DType::int32, DType::int64, DType::uint8},
      .tolerance = 0};
  const Entry sample{
      .name = "grid_sample",
      .inputs = places,
      .reference =
          [](const Inputs& in) {
            return vectors_of(
                upstream::new_nanovdb().sample(small_grid(), places_in<upstream::Point>(in[0])));
          },
      .run = [](const Stream& stream,
                const Views& in) { return grid_on(stream.device()).sample(stream, 0, in[0]); }};
  // The input gives only the length of a line of voxels.
  const Entry dense{
      .name = "grid_to_dense",
      .inputs = places,
      .reference =
          [=](const Inputs& in) {
            std::vector<upstream::Voxel> line(in[0].shape.rows);
            for (int z = 0; z < std::ssize(line); ++z) line[z] = {1, 2, z};
            return looked_up(line);
          },
      .run =
          [](const Stream& stream, const Views& in) {
            const auto last = static_cast<std::int32_t>(in[0].shape().rows - 1);
            return grid_on(stream.device()).to_dense(stream, 0, VoxelBox{{1, 2, 0}, {1, 2, last}});
          },
      .types = {DType::int32},
      .tolerance = 0};
  const auto at_points = [](auto& random, auto rows, DType dtype) {
    for (const Device device : tested_devices()) static_cast<void>(grid::offsets(cube_on(device)));
    return Inputs{random_values(random, {rows, 3}, dtype)};
  };
  const Entry features{
      .name = "grid_sample_features",
      .inputs =
          [=](auto& random, auto rows, DType dtype) {
            return Inputs{at_points(random, rows, dtype)[0], random_values(random, {27, 4}, dtype)};
          },
      .reference =
          [](const Inputs& in) {
            return values_of({in[0].shape.rows, 4}, in[1].dtype, [&](auto point, auto col) {
              Complex128 sum;
              for (int voxel = 0; voxel < 27; ++voxel)
                sum += weight_in_cube(in[0].real_row(point), voxel) * in[1].row(voxel)[col];
              return sum;
            });
          },
      .run =
          [](const Stream& stream, const Views& in) {
            return grid::sample(stream, cube_on(stream.device()), in[0], in[1]);
          }};
  const Entry splat{.name = "grid_splat",
                    .inputs =
                        [=](auto& random, auto rows, DType dtype) {
                          return Inputs{at_points(random, rows, dtype)[0],
                                        random_values(random, {rows, 2}, dtype)};
                        },
                    .reference =
                        [](const Inputs& in) {
                          return values_of({27, 2}, in[1].dtype, [&](auto voxel, auto col) {
                            Complex128 sum;
                            for (std::int64_t point = 0; point < in[0].shape.rows; ++point)
                              sum += weight_in_cube(in[0].real_row(point), voxel) *
                                     in[1].row(point)[col];
                            return sum;
                          });
                        },
                    .run =
                        [](const Stream& stream, const Views& in) {
                          return grid::splat(stream, cube_on(stream.device()), in[0], in[1]);
                        }};
  return {lookup, sample, dense, features, splat};
}

const Entries grid_entries{entries_of_grids};

}  // namespace
}  // namespace qferry::test
