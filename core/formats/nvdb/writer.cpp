#include <algorithm>
#include <limits>

#include "core/formats/nvdb/codec.hpp"
#include "core/formats/nvdb/file.hpp"
#include "core/grid/batch.hpp"
#include "core/grid/checksum.hpp"
#include "core/runtime/trace.hpp"
#include "qferry/output.hpp"

namespace qferry {
namespace nvdb {
namespace {

using detail::GridBatch;
using Bytes = std::span<const std::byte>;

constexpr std::size_t max_in_segment = std::numeric_limits<std::uint16_t>::max();
/// Downloaded at a time, or one grid if that is more.
constexpr std::uint64_t run_bytes = std::uint64_t{32} << 20;

/// NanoVDB's readers compare this before the name itself.
std::uint64_t hash_of(const std::string& name) {
  std::uint64_t hash = 0;
  for (const char letter : name)
    hash = hash * 67 + static_cast<unsigned char>(letter) + (hash >> 56);
  return hash;
}

FileMetadata metadata_of(const GridFacts& facts, GridCodec codec, std::uint64_t stored_bytes) {
  const Header& header = facts.header;
  return {.grid_bytes = header.bytes,
          .stored_bytes = stored_bytes,
          .name_hash = hash_of(facts.info.name),
          .active_voxels = header.active_voxels,
          .type = header.type,
          .grid_class = header.grid_class,
          .world_box = header.world_box,
          .box = facts.info.box,
          .voxel_size = header.voxel_size,
          .name_bytes = static_cast<std::uint32_t>(facts.info.name.size() + 1),
          .node_counts = header.node_counts,
          .root_count = 1,
          .tile_counts = header.tile_counts,
          .codec = static_cast<std::uint16_t>(codec),
          .blind_count = static_cast<std::uint16_t>(header.blind_count),
          .version = header.version};
}

/// Shows `consume` the grids from `begin` to `end` on the host, numbered among themselves.
void for_each_grid(const GridBatch& batch, std::size_t begin, std::size_t end,
                   const std::function<void(Bytes)>& consume) {
  for (std::size_t index = begin; index < end;) {
    const std::uint64_t start = batch.grids[index].offset;
    std::uint64_t bytes = batch.grids[index].bytes;
    std::size_t run_end = index + 1;
    while (run_end < end && bytes + batch.grids[run_end].bytes <= run_bytes) {
      bytes += batch.grids[run_end++].bytes;
    }
    const std::shared_ptr<std::byte> host = detail::download(batch, start, bytes);
    for (; index < run_end; ++index) {
      const detail::StoredGrid& grid = batch.grids[index];
      std::byte* data = host.get() + (grid.offset - start);
      renumber(data, grid.facts->head_end, index - begin, end - begin);
      if (grid.facts->lacks_tail) add_tail(data);
      consume({data, grid.bytes});
    }
  }
}

template <class T>
void write_record(OutputFile& file, const T& record) {
  file.write(std::as_bytes(std::span{&record, 1}));
}

void write_segment(OutputFile& file, const GridBatch& batch, std::size_t begin, std::size_t end,
                   GridCodec codec) {
  // Their sizes come first in the file, which may be a pipe.
  std::vector<std::vector<std::byte>> compressed;
  if (codec != GridCodec::none) {
    for_each_grid(batch, begin, end,
                  [&](Bytes grid) { compressed.push_back(detail::compress_grid(codec, grid)); });
  }

  // Old readers refuse the new magic number, so it is used only with grids that have theirs.
  SegmentHeader header{Magic::old, make_version(3), static_cast<std::uint16_t>(end - begin),
                       static_cast<std::uint16_t>(codec)};
  for (std::size_t index = begin; index < end; ++index) {
    const Header& grid = batch.grids[index].facts->header;
    header.version = std::max(header.version, grid.version);
    if (grid.magic == Magic::grid) header.magic = Magic::file;
  }
  write_record(file, header);
  for (std::size_t index = begin; index < end; ++index) {
    const GridFacts& facts = *batch.grids[index].facts;
    const std::size_t stored =
        compressed.empty() ? facts.info.bytes : compressed[index - begin].size();
    write_record(file, metadata_of(facts, codec, stored));
    file.write(std::as_bytes(std::span{facts.info.name.c_str(), facts.info.name.size() + 1}));
  }

  for (const auto& grid : compressed) file.write(grid);
  if (codec == GridCodec::none)
    for_each_grid(batch, begin, end, [&](Bytes grid) { file.write(grid); });
}

}  // namespace
}  // namespace nvdb

void GridStorage::write(const std::filesystem::path& path, GridCodec codec) const {
  const detail::Trace trace{"qferry::write_grids"};
  detail::require_codec(codec);
  const bool is_raw = codec == GridCodec::raw;
  if (is_raw && size() == 0) nvdb::refuse("a raw file needs at least one grid");
  OutputFile file{path, is_raw || codec == GridCodec::none ? bytes() : 0};
  if (is_raw) {
    nvdb::for_each_grid(*state_, 0, size(), [&](nvdb::Bytes grid) { file.write(grid); });
  } else {
    for (std::size_t begin = 0; begin == 0 || begin < size(); begin += nvdb::max_in_segment) {
      nvdb::write_segment(file, *state_, begin, std::min(size(), begin + nvdb::max_in_segment),
                          codec);
    }
  }
  file.commit();
}

}  // namespace qferry
