#include <functional>
#include <string_view>
#include <utility>

#include "core/formats/io/input_file.hpp"
#include "core/formats/nvdb/file.hpp"
#include "core/formats/nvdb/import.hpp"
#include "core/runtime/trace.hpp"

namespace qferry {
namespace nvdb {
namespace {

using detail::PackedGrid;
using detail::StoredBytes;

constexpr auto last_codec = static_cast<std::uint16_t>(GridCodec::blosc);

template <class T>
T take(StoredBytes& rest, std::string_view what) {
  if (rest.size() < sizeof(T)) refuse("the file is cut short, within ", what);
  return std::exchange(rest, rest.subspan(sizeof(T))).load<T>();
}

/// With the old magic number, only the place of the version tells a grid from a segment.
bool is_raw(StoredBytes file) {
  if (file.size() < sizeof(SegmentHeader)) return false;
  const auto segment = file.load<SegmentHeader>();
  if (segment.magic != Magic::old) return segment.magic == Magic::grid;
  if (file.size() < offsetof(Header, flags)) return false;
  return !(is_compatible(segment.version) && segment.codec <= last_codec) &&
         is_compatible(file.subspan(offsetof(Header, version)).load<std::uint32_t>());
}

void refuse_other_formats(StoredBytes file) {
  std::string text(std::min(file.size(), sizeof(Magic)), '\0');
  file.copy_to(text.data(), text.size());
  if (text.empty()) refuse("the file is empty");
  if (text.starts_with("\x1f\x8b")) refuse("the file is gzipped; unpack it first");
  if (text.starts_with(" BDV")) refuse("this is an OpenVDB file; convert it with nanovdb_convert");
  if (text.substr(1).starts_with("BDVonaN"))
    refuse("the file is big-endian, which is not supported");
  if (!text.starts_with(std::string_view{"NanoVDB"}.substr(0, text.size()))) {
    refuse("this is not a NanoVDB file: its magic number is wrong");
  }
}

SegmentHeader take_segment_header(StoredBytes& rest) {
  const auto header = take<SegmentHeader>(rest, "a segment's header");
  if (header.magic != Magic::old && header.magic != Magic::file) {
    refuse("the segment's magic number is wrong; an earlier grid count or size may be too");
  }
  if (!is_compatible(header.version)) {
    refuse("the segment's version is ", version_text(header.version), ", and only 32 can be read");
  }
  if (header.codec > last_codec) refuse("the segment's codec (", header.codec, ") is unknown");
  if (header.grid_count > rest.size() / sizeof(FileMetadata)) {
    refuse("the segment's grid count is ", header.grid_count, ", but the file is cut short");
  }
  return header;
}

FileMetadata take_metadata(StoredBytes& rest) {
  const auto metadata = take<FileMetadata>(rest, "the metadata");
  if (metadata.name_bytes > rest.size()) {
    refuse("the name size is ", metadata.name_bytes, ", but the file is cut short after ",
           rest.size(), "; the segment's grid count may be wrong");
  }
  rest = rest.subspan(metadata.name_bytes);
  return metadata;
}

void compare(const FileMetadata& metadata, const Header& header) {
  const auto require = [](bool agrees, std::string_view field) {
    if (!agrees) refuse("the ", field, " in the file's metadata is not the one in the grid");
  };
  require(metadata.type == header.type, "type");
  // Warp leaves the counts at 0.
  require(metadata.active_voxels == header.active_voxels || metadata.active_voxels == 0,
          "voxel count");
  require(metadata.node_counts == header.node_counts ||
              metadata.node_counts == decltype(header.node_counts){},
          "node count");
}

detail::Payload take_payload(StoredBytes& rest, GridCodec codec, const FileMetadata& metadata) {
  const detail::Payload payload = detail::find_payload(codec, rest, metadata.grid_bytes);
  const std::uint64_t stored = payload.stored.size();
  // NanoVDB reads the first grid whether or not the length before compressed data is counted.
  const bool lacks_length = codec != GridCodec::none && metadata.stored_bytes == stored - 8;
  if (metadata.stored_bytes != stored && !lacks_length) {
    refuse("the stored size is ", metadata.stored_bytes, ", but the grid size and codec give ",
           stored);
  }
  rest = rest.subspan(stored);
  return payload;
}

std::vector<PackedGrid> find_grids_in_segments(StoredBytes rest) {
  std::vector<PackedGrid> grids;
  while (!rest.empty()) {
    const std::size_t first = grids.size();
    const auto header = naming([&] { return take_segment_header(rest); }, "grid ", first);
    std::vector<FileMetadata> described;
    while (described.size() < header.grid_count) {
      described.push_back(
          naming([&] { return take_metadata(rest); }, "grid ", first + described.size()));
    }
    for (const FileMetadata& metadata : described) {
      const auto payload =
          naming([&] { return take_payload(rest, static_cast<GridCodec>(header.codec), metadata); },
                 "grid ", grids.size());
      grids.push_back({grids.size(), payload, std::bind_front(compare, metadata)});
    }
  }
  return grids;
}

std::vector<PackedGrid> find_grids(StoredBytes file, bool repair) {
  refuse_other_formats(file);
  if (!is_raw(file)) return find_grids_in_segments(file);
  std::vector<PackedGrid> grids = detail::find_raw_grids(file);
  // Only its count shows that a raw file was cut between two grids.
  if (const auto last = grids.back().payload.stored.load<Header>();
      !repair && last.index + std::uint64_t{1} < last.count) {
    refuse("grid ", grids.size() - 1, ": the grid count is ", last.count,
           ", but the file is cut short after index ", last.index,
           ", or was saved from a larger batch", repair_hint);
  }
  return grids;
}

GridStorage read_file(const Stream& stream, StoredBytes file, const GridReadOptions& options,
                      const GridStorage::Resource& resource) {
  return detail::import_grids(stream, find_grids(file, options.repair), options, resource);
}

GridStorage read_from(const Stream& stream, detail::InputFile& file, const GridReadOptions& options,
                      const GridStorage::Resource& resource) {
  if (!file.bytes_left()) {
    std::string piped;
    for (std::string block; !(block = file.read_text(1 << 20)).empty();) piped += block;
    return read_file(stream, std::as_bytes(std::span{piped}), options, resource);
  }
  try {
    GridStorage grids = read_file(stream, StoredBytes{file}, options, resource);
    file.require_unchanged();
    return grids;
  } catch (const InvalidArgument&) {
    file.require_unchanged();  // that would be the cause
    throw;
  }
}

}  // namespace

}  // namespace nvdb

GridStorage GridStorage::read(const Stream& stream, const std::filesystem::path& path,
                              const GridReadOptions& options, const Resource& resource) {
  const detail::Trace trace{"qferry::read_grids"};
  detail::InputFile file{path};
  return nvdb::naming([&] { return nvdb::read_from(stream, file, options, resource); },
                      path.string());
}

GridStorage GridStorage::from_bytes(const Stream& stream, std::span<const std::byte> bytes,
                                    const GridReadOptions& options, const Resource& resource) {
  if (bytes.empty()) return GridStorage{stream};
  const detail::Trace trace{"qferry::read_grids"};
  return nvdb::read_file(stream, bytes, options, resource);
}

}  // namespace qferry
