// NanoVDB is the reference.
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
  return {lookup, sample, dense};
}

const Entries grid_entries{entries_of_grids};

}  // namespace
}  // namespace qferry::test
