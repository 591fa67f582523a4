#include "tests/grid/fuzz/exercise.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "core/formats/nvdb/file.hpp"
#include "qferry/qferry.hpp"
#include "tests/grid/nanovdb_oracle.hpp"
#include "tests/support/memory_file.hpp"

namespace qferry::test {
namespace {

using upstream::Bytes;

struct Seed {
  Bytes file;
  std::vector<std::size_t> places;
};

Seed seed_of(Bytes file) {
  Seed seed{std::move(file), {}};
  constexpr std::size_t line = 32;
  const auto begin = seed.file.begin();
  for (std::size_t at = 0; at < seed.file.size(); at += line) {
    const std::size_t end = std::min(at + line, seed.file.size());
    if (at >= 1024 && std::equal(begin + at, begin + end, begin + at - line)) continue;
    for (std::size_t place = at; place < end; ++place) seed.places.push_back(place);
  }
  return seed;
}

Bytes file_of(const upstream::NanoVdb& library, const std::vector<Bytes>& segments,
              GridCodec codec) {
  const auto path =
      std::filesystem::temp_directory_path() / ("qferry-seed-" + std::to_string(getpid()));
  library.write(path, segments, static_cast<int>(codec));
  Bytes file(file_size(path));
  std::ifstream{path, std::ios::binary}.read(reinterpret_cast<char*>(file.data()),
                                             std::ssize(file));
  remove(path);
  return file;
}

std::vector<Seed> make_seeds() {
  using upstream::Checksum;
  const upstream::NanoVdb& now = upstream::new_nanovdb();
  const upstream::NanoVdb& old = upstream::old_nanovdb();
  const std::vector<upstream::Voxel> voxels{{1, 2, 3}, {8, 2, 3}};
  const std::string long_name(300, 'n');
  std::vector<Seed> seeds;
  for (const GridType type : {GridType::float32, GridType::float64, GridType::vec3f,
                              GridType::int32, GridType::fpn, GridType::on_index}) {
    seeds.push_back(seed_of(
        now.build({.type = type, .checksum = Checksum::off, .voxels = voxels, .has_tiles = true})));
  }
  const Bytes bare = now.build({.type = GridType::on_index,
                                .checksum = Checksum::off,
                                .voxels = voxels,
                                .has_gaps = false,
                                .has_channel = true});
  seeds.push_back(seed_of(bare));
  const Stream stream{Device::cpu()};
  const std::array<float, 4> features{};
  const HostArray tensor =
      Array{
          stream,
          grid::with_features(stream, {stream, bare}, host_view(features.data(), {2, 2})).memory()}
          .to_host();
  const auto tensor_bytes = std::as_bytes(tensor.values<std::uint8_t>());
  seeds.push_back(seed_of({tensor_bytes.begin(), tensor_bytes.end()}));
  const Bytes named =
      now.build({.name = long_name, .checksum = Checksum::off, .voxels = {}, .blind_bytes = 40});
  const Bytes plain = now.build({.voxels = voxels});
  seeds.push_back(seed_of(upstream::merge({named, upstream::lengthen(named, 5)})));
  seeds.push_back(seed_of(upstream::as_of_openvdb_11(now.build({.name = long_name}))));
  seeds.push_back(seed_of(old.build({.name = long_name, .checksum = Checksum::off})));
  seeds.push_back(seed_of(file_of(old, {old.build({.type = GridType::fpn})}, GridCodec::none)));
  seeds.push_back(seed_of(file_of(now, {upstream::merge({named, named}), named}, GridCodec::none)));
  seeds.push_back(seed_of(file_of(now, {named, plain}, GridCodec::zip)));
#ifdef NANOVDB_USE_BLOSC
  const Bytes large = now.build({.voxels = {{0, 0, 0}, {-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}});
  seeds.push_back(seed_of(file_of(now, {named, large}, GridCodec::blosc)));
#endif
  return seeds;
}

Bytes file_for(std::span<const std::byte> input) {
  static const std::vector<Seed> seeds = make_seeds();
  if (input.empty() || input[0] == std::byte{'N'}) return {input.begin(), input.end()};
  const Seed& seed = seeds[static_cast<std::size_t>(input[0]) % seeds.size()];
  Bytes file = seed.file;
  for (input = input.subspan(1); input.size() >= 4; input = input.subspan(4)) {
    const std::uint32_t place = nvdb::load<std::uint32_t>(input.data()) & 0xffffff;
    file[seed.places[place % seed.places.size()]] = input[3];
  }
  return file;
}

void read_values(const Stream& stream, const GridStorage& grids, std::size_t index) {
  const std::vector<int> voxels{1, 2,   3,   7,   7,    7, 8, 2,  3,  64, 0,
                                0, 255, 127, 127, 4095, 0, 0, -1, -1, -1};
  const std::vector<float> points{voxels.begin(), voxels.end()};
  const Shape shape{std::ssize(voxels) / 3, 3};
  const GridType type = grids.info(index).type;
  const bool is_real =
      type == GridType::float32 || type == GridType::float64 || type == GridType::vec3f;
  // A sound grid may yet be of a type that a call does not take, or have too many voxels.
  const auto attempt = [](bool must_succeed, const auto& call) {
    try {
      static_cast<void>(call());
    } catch (const InvalidArgument&) {
      if (must_succeed) throw;
    }
  };
  const bool has_values = is_real || type == GridType::int32;
  attempt(has_values, [&] { return grids.lookup(stream, index, host_view(voxels.data(), shape)); });
  attempt(has_values, [&] {
    return grids.to_dense(stream, index, VoxelBox{{-1, 1, -1}, {9, 2, 9}});
  });
  attempt(is_real, [&] { grids.sample(stream, index, host_view(voxels.data(), shape)).wait(); });
  attempt(is_real, [&] { grids.sample(stream, index, host_view(points.data(), shape)).wait(); });
  attempt(false, [&] {
    const GridStorage one = grids.slice(stream, index, index + 1);
    // A tile is one row of an index grid, and millions of voxels.
    const std::int64_t active = grid::offsets(grid::dilate(stream, one, 0)).back();
    if (std::max(active, grid::offsets(one).back()) > 1 << 16) return;
    const Array rows = grid::voxels(stream, one);
    grid::sample(stream, one, host_view(points.data(), shape), rows).wait();
    static_cast<void>(grid::with_features(stream, one, rows));
    grid::features(stream, one, 0).wait();
  });
}

}  // namespace

bool exercise(std::span<const std::byte> input) {
  static const Stream stream{Device::cpu()};
  std::optional<GridStorage> grids;
  try {
    const bool repair = input.size() % 8 == 5;
    const MemoryFile file{file_for(input)};
    grids = GridStorage::read(stream, file.path(), {.max_bytes = 64 << 20, .repair = repair});
  } catch (const InvalidArgument&) {
    return false;
  }
  for (std::size_t index = 0; index < std::min<std::size_t>(grids->size(), 3); ++index) {
    read_values(stream, *grids, index);
    // What we make of a grid that passed must pass too.
    const GridStorage both =
        GridStorage::merge(stream, {grids->standalone(stream, index, BlindData::drop),
                                    grids->slice(stream, index, index + 1)});
    const GridAccess access = both.access(stream);
    static_cast<void>(
        GridStorage{stream, {static_cast<const std::byte*>(access.data(0)), both.bytes()}});
  }
  return true;
}

}  // namespace qferry::test
