#include <nanovdb/io/IO.h>
#include <nanovdb/math/SampleFromVoxels.h>
#include <nanovdb/tools/CreateNanoGrid.h>
#include <nanovdb/tools/GridBuilder.h>
#include <nanovdb/tools/GridValidator.h>

template <class Accessor>
static auto create_sampler(const Accessor& accessor) {
  return nanovdb::math::createSampler<1>(accessor);
}

#include "tests/grid/nanovdb_common.hpp"

namespace qferry::test::upstream {
namespace {

namespace tools = nanovdb::tools;

Bytes bytes_of(const Handle& handle) { return bytes_of(handle.data(), handle.buffer().size()); }

nanovdb::Map map_of(const Recipe& recipe) {
  const double size = recipe.voxel_size;
  const double cos = recipe.is_turned ? 0.6 : 1;
  const double sin = recipe.is_turned ? 0.8 : 0;
  const double depth = recipe.is_turned ? 2 * size : size;
  const double matrix[3][3] = {
      {cos * size, sin * size, 0}, {-sin * size, cos * size, 0}, {0, 0, depth}};
  const double inverse[3][3] = {
      {cos / size, -sin / size, 0}, {sin / size, cos / size, 0}, {0, 0, 1 / depth}};
  nanovdb::Map map;
  map.set(matrix, inverse, recipe.origin, 1);
  return map;
}

template <class Value, class Stored = Value>
Bytes build_as(const Recipe& recipe) {
  tools::build::Grid<Value> source{static_cast<Value>(background), recipe.name};
  source.mMap = map_of(recipe);
  for (const Voxel& voxel : recipe.voxels) {
    source.setValue({voxel[0], voxel[1], voxel[2]}, value_at<Value>(voxel));
  }
  if (recipe.has_tiles) {
    source.root().template addTile<1>({64, 0, 0}, value_at<Value>({1, 0, 0}), true);
    source.root().template addTile<2>({256, 0, 0}, value_at<Value>({2, 0, 0}), false);
    source.root().template addTile<3>({4096, 0, 0}, value_at<Value>({3, 0, 0}), false);
  }
  tools::CreateNanoGrid converter{source};
  converter.setChecksum(static_cast<nanovdb::CheckMode>(recipe.checksum));
  converter.setStats(recipe.has_statistics ? tools::StatsMode::BBox : tools::StatsMode::Disable);
  if (recipe.blind_bytes > 0) {
    converter.addBlindData("extra", nanovdb::GridBlindDataSemantic::Unknown,
                           nanovdb::GridBlindDataClass::AttributeArray, nanovdb::GridType::UInt8,
                           recipe.blind_bytes, 1);
  }
  if constexpr (std::is_same_v<Stored, nanovdb::ValueOnIndex>) {
    return bytes_of(converter.template getHandle<Stored>(recipe.has_channel ? 1 : 0,
                                                         recipe.has_gaps, recipe.has_gaps));
  } else {
    return bytes_of(converter.template getHandle<Stored>());
  }
}

Bytes build(const Recipe& recipe) {
  switch (recipe.type) {
    case GridType::float32: return build_as<float>(recipe);
    case GridType::float64: return build_as<double>(recipe);
    case GridType::int32: return build_as<std::int32_t>(recipe);
    case GridType::vec3f: return build_as<nanovdb::Vec3f>(recipe);
    case GridType::int64: return build_as<std::int64_t>(recipe);
    case GridType::vec3d: return build_as<nanovdb::Vec3d>(recipe);
    case GridType::vec4f: return build_as<nanovdb::Vec4f>(recipe);
    case GridType::fp4: return build_as<float, nanovdb::Fp4>(recipe);
    case GridType::fp8: return build_as<float, nanovdb::Fp8>(recipe);
    case GridType::fp16: return build_as<float, nanovdb::Fp16>(recipe);
    case GridType::fpn: return build_as<float, nanovdb::FpN>(recipe);
    case GridType::on_index: return build_as<float, nanovdb::ValueOnIndex>(recipe);
    default: throw std::logic_error{"the oracle does not build this type"};
  }
}

Description describe(const Bytes& bytes) {
  LoneGrid grid{bytes};
  const nanovdb::GridData* data = grid.as().data();
  // This version cannot check the nodes of a grid before 32.6 as those versions summed them.
  const auto mode = data->mVersion > nanovdb::Version{32, 6, 0} ? nanovdb::CheckMode::Full
                                                                : nanovdb::CheckMode::Half;
  return describe_header(grid.as(), data->mChecksum.full(), tools::validateChecksum(data, mode));
}

std::vector<NodeSizes> node_sizes() {
  std::vector<NodeSizes> sizes = common_node_sizes();
  sizes.insert(sizes.end(), {sizes_of<nanovdb::ValueOnIndex>(GridType::on_index),
                             sizes_of<nanovdb::Point>(GridType::point_index),
                             sizes_of<nanovdb::math::Rgba8>(GridType::rgba8),
                             sizes_of<std::uint8_t>(GridType::uint8)});
  return sizes;
}

Bytes read(const std::string& path) { return bytes_of(nanovdb::io::readGrid(path, -1)); }

Bytes read_named(const std::string& path, const std::string& name) {
  return bytes_of(nanovdb::io::readGrid(path, name));
}

}  // namespace

const NanoVdb& new_nanovdb() {
  static const NanoVdb library{build,      describe, lookup, sample,
                               node_sizes, write,    read,   read_named};
  return library;
}

std::string fault_of(const Bytes& grid) {
  LoneGrid copy{grid};
  std::array<char, 256> fault{};
  if (copy.as().gridType() == nanovdb::GridType::Float) {
    tools::checkGrid(&copy.as(), fault.data());
  } else {
    tools::checkGrid(&copy.as<nanovdb::ValueOnIndex>(), fault.data());
  }
  const bool is_summed = tools::validateChecksum(copy.as().data(), nanovdb::CheckMode::Full);
  return is_summed ? fault.data() : "a checksum is wrong";
}

std::vector<double> lookup_any(const Bytes& grid, const std::vector<Voxel>& voxels) {
  LoneGrid copy{grid};
  std::vector<double> numbers;
  const auto read = [&](const auto& source) {
    for (const auto& [x, y, z] : voxels) append(numbers, source.getValue(nanovdb::Coord{x, y, z}));
    return numbers;
  };
  using nanovdb::ValueOnIndex;
  switch (copy.as().gridType()) {
    case nanovdb::GridType::Int64: return read(copy.as<std::int64_t>().tree());
    case nanovdb::GridType::UInt32: return read(copy.as<std::uint32_t>().tree());
    case nanovdb::GridType::Vec3d: return read(copy.as<nanovdb::Vec3d>().tree());
    case nanovdb::GridType::Vec4f: return read(copy.as<nanovdb::Vec4f>().tree());
    case nanovdb::GridType::Vec4d: return read(copy.as<nanovdb::Vec4d>().tree());
    case nanovdb::GridType::Fp4: return read(copy.as<nanovdb::Fp4>().tree());
    case nanovdb::GridType::Fp8: return read(copy.as<nanovdb::Fp8>().tree());
    case nanovdb::GridType::Fp16: return read(copy.as<nanovdb::Fp16>().tree());
    case nanovdb::GridType::OnIndex:
      if (copy.as().blindDataCount() == 0 || copy.as().getBlindData<float>(0) == nullptr)
        return read(copy.as<ValueOnIndex>().tree());
      return read(nanovdb::ChannelAccessor<float, ValueOnIndex>{copy.as<ValueOnIndex>(), 0U});
    default: return lookup(grid, voxels);
  }
}

Bytes merge(const std::vector<Bytes>& batches) {
  std::vector<Handle> handles;
  handles.reserve(batches.size());
  for (const Bytes& batch : batches) handles.push_back(handle_of(batch));
  return bytes_of(nanovdb::mergeGrids<nanovdb::HostBuffer, std::vector>(handles));
}

std::vector<Bytes> split(const Bytes& grids) {
  std::vector<Bytes> parts;
  for (const Handle& part : nanovdb::splitGrids(handle_of(grids))) parts.push_back(bytes_of(part));
  return parts;
}

Bytes as_of_openvdb_11(const Bytes& grid) {
  LoneGrid copy{grid};
  nanovdb::GridData* data = copy.as().data();
  data->mMagic = NANOVDB_MAGIC_NUMB;
  data->mVersion = {32, 6, 0};
  const void* end = nanovdb::util::PtrAdd(data, std::ssize(grid));
  data->mChecksum = {
      tools::crc32Head(data),
      nanovdb::util::blockedCrc32(data->nodePtr<2>(), end, nanovdb::util::createCrc32Lut().get())};
  return bytes_of(data, grid.size());
}

Bytes lengthen(const Bytes& grid, std::size_t bytes) {
  Bytes longer = grid;
  longer.resize(grid.size() + bytes);
  LoneGrid copy{longer};
  nanovdb::GridData* data = copy.as().data();
  data->mGridSize = longer.size();
  if (data->mBlindMetadataCount == 0) data->mBlindMetadataOffset = std::ssize(longer);
  tools::updateChecksum(data);
  return bytes_of(data, longer.size());
}

}  // namespace qferry::test::upstream
