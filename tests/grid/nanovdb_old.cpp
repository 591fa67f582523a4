// Keeps this version's symbols apart from the new one's.
#define nanovdb nanovdb_old  // NOLINT(readability-identifier-naming)
#include <nanovdb/util/GridBuilder.h>
#include <nanovdb/util/IO.h>
#include <nanovdb/util/SampleFromVoxels.h>

template <class Accessor>
static auto create_sampler(const Accessor& accessor) {
  return nanovdb::createSampler<1>(accessor);
}

#include "tests/grid/nanovdb_common.hpp"

namespace qferry::test::upstream {
namespace {

Bytes bytes_of(const Handle& handle) { return bytes_of(handle.data(), handle.size()); }

/// Of this version's tools only the converter from OpenVDB writes one, so it is filled in here.
template <class Grid>
void give_long_name(Grid& grid, const std::string& name) {
  auto& entry = const_cast<nanovdb::GridBlindMetaData&>(grid.blindMetaData(0));
  entry = {};
  entry.mElementCount = name.size() + 1;
  entry.mDataClass = nanovdb::GridBlindDataClass::GridName;
  entry.setBlindData(std::memcpy(&entry + 1, name.c_str(), name.size() + 1));
  grid.data()->setLongGridNameOn();
}

template <class Value, class Stored = Value>
Bytes build_as(const Recipe& recipe) {
  const bool is_long = recipe.name.size() > 255;
  nanovdb::GridBuilder<Value, Stored> builder{static_cast<Value>(background),
                                              nanovdb::GridClass::Unknown,
                                              is_long ? recipe.name.size() + 1 : 0};
  auto accessor = builder.getAccessor();
  for (const Voxel& voxel : recipe.voxels) {
    accessor.setValue({voxel[0], voxel[1], voxel[2]}, value_at<Value>(voxel));
  }
  Handle handle = builder.getHandle(recipe.voxel_size, nanovdb::Vec3d{0},
                                    recipe.name.substr(0, 255), nanovdb::AbsDiff{0.5F});
  auto& grid = *handle.grid<Stored>();
  if (is_long) give_long_name(grid, recipe.name);
  nanovdb::updateChecksum(grid, static_cast<nanovdb::ChecksumMode>(recipe.checksum));
  return bytes_of(handle);
}

Bytes build(const Recipe& recipe) {
  switch (recipe.type) {
    case GridType::float32: return build_as<float>(recipe);
    case GridType::vec3f: return build_as<nanovdb::Vec3f>(recipe);
    case GridType::fpn: return build_as<float, nanovdb::FpN>(recipe);
    default: throw std::logic_error{"the old oracle does not build this type"};
  }
}

Description describe(const Bytes& bytes) {
  LoneGrid grid{bytes};
  bool is_right = false;
  grid.visit_values([&](const auto& typed) {
    is_right = nanovdb::validateChecksum(typed, nanovdb::ChecksumMode::Full);
  });
  return describe_header(grid.as(), grid.as().checksum(), is_right);
}

Bytes read(const std::string& path) {
  Bytes grids;
  for (const Handle& handle : nanovdb::io::readGrids(path)) {
    const Bytes grid = bytes_of(handle);
    grids.insert(grids.end(), grid.begin(), grid.end());
  }
  return grids;
}

Bytes read_named(const std::string& path, const std::string& name) {
  return bytes_of(nanovdb::io::readGrid(path, name));
}

}  // namespace

const NanoVdb& old_nanovdb() {
  static const NanoVdb library{build, describe, lookup,    sample, common_node_sizes,
                               write, read,     read_named};
  return library;
}

}  // namespace qferry::test::upstream
