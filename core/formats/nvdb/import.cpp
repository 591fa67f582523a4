#include "core/formats/nvdb/import.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/base/host_memory.hpp"
#include "core/base/thread_pool.hpp"
#include "core/grid/checksum.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/validate.hpp"

namespace qferry {
namespace detail {
namespace {

using nvdb::Header;
using nvdb::refuse;

/// Fills the grid with zeros up to a multiple of 32 bytes.
void pad(std::byte* grid, nvdb::GridFacts& facts) {
  const Header original = facts.header;
  Header& header = facts.header;
  header.bytes = facts.info.bytes = nvdb::round_up(original.bytes);
  if (header.bytes == original.bytes) return;
  std::fill(grid + original.bytes, grid + header.bytes, std::byte{0});
  if (header.blind_count == 0) header.blind_offset = header.bytes;
  if (nvdb::has_tail(header) && !facts.tail_is_by_node) {
    header.tail_checksum = nvdb::tail_of(grid, facts.head_end, header.bytes);
    if (header.blind_count == 0) facts.bare_tail = header.tail_checksum;
  }
  nvdb::mend_head(header, original, facts.head_end);
}

nvdb::GridFacts unpack(const PackedGrid& packed, std::byte* grid, bool repair) {
  const std::uint64_t bytes = packed.payload.grid_bytes;
  const std::unique_ptr<Unpacker> unpacker = open_payload(packed.payload, grid);
  const nvdb::Fetch fetch = [&](std::uint64_t offset, std::uint64_t count) {
    unpacker->reach(offset + count);
    return grid + offset;
  };
  if (packed.compare) packed.compare(nvdb::inspect_outline(bytes, fetch).header);
  nvdb::GridFacts facts = nvdb::inspect_whole(bytes, fetch, repair);
  pad(grid, facts);
  std::memcpy(grid, &facts.header, sizeof facts.header);
  return facts;
}

std::vector<PackedGrid> chosen(const std::vector<PackedGrid>& all,
                               std::span<const std::size_t> indices) {
  std::vector<PackedGrid> grids;
  for (const std::size_t index : indices) {
    require_index(index, all.size());
    grids.push_back(all[index]);
  }
  return grids;
}

/// Where each grid starts, and where the last ends.
std::vector<std::size_t> plan_offsets(std::span<const PackedGrid> grids,
                                      std::optional<std::size_t> max_bytes) {
  std::vector<std::size_t> offsets{0};
  std::optional<std::size_t> limit = max_bytes;
  for (const PackedGrid& grid : grids) {
    const std::uint64_t bytes = grid.payload.grid_bytes;
    if (!limit) limit = free_host_bytes();
    if (!nvdb::fits(offsets.back(), 1, bytes, *limit)) {
      refuse("grid ", grid.number, ": the grid size (", bytes, ") takes the grids past ",
             max_bytes ? "the limit of " : "the host's free memory of ", readable_bytes(*limit));
    }
    offsets.push_back(offsets.back() + nvdb::round_up(bytes));
  }
  return offsets;
}

/// Throws for the first bad grid, whichever thread comes upon one first.
void unpack_all(std::span<const PackedGrid> grids, std::span<const std::size_t> offsets,
                bool repair, GridBatch& batch) {
  std::vector<std::optional<nvdb::GridFacts>> facts(grids.size());
  std::vector<std::exception_ptr> errors(grids.size());
  std::atomic<std::size_t> first_bad = grids.size();
  parallel_for(std::ssize(grids), 1, [&](std::int64_t begin, std::int64_t end) {
    for (auto i = static_cast<std::size_t>(begin); std::cmp_less(i, end) && i < first_bad; ++i) {
      std::byte* grid = static_cast<std::byte*>(batch.memory.data) + offsets[i];
      try {
        const auto& found = facts[i].emplace(
            nvdb::naming([&] { return unpack(grids[i], grid, repair); }, "grid ", grids[i].number));
        nvdb::renumber(grid, found.head_end, i, grids.size());
      } catch (...) {
        errors[i] = std::current_exception();
        first_bad = i;
      }
    }
  });
  for (std::size_t i = 0; i < grids.size(); ++i) {
    if (errors[i]) std::rethrow_exception(errors[i]);
    batch.append(std::move(facts[i]).value());
  }
}

}  // namespace

std::vector<PackedGrid> find_raw_grids(StoredBytes bytes) {
  std::vector<PackedGrid> grids;
  while (!bytes.empty()) {
    const auto measure = [&] {
      if (bytes.size() < sizeof(Header))
        refuse("the header is cut short, at ", bytes.size(), " bytes");
      const auto header = bytes.load<Header>();
      nvdb::check_identity(header);
      if (header.bytes < sizeof(Header) || header.bytes > bytes.size()) {
        refuse("the grid size is ", header.bytes, ", but must lie between a header's ",
               sizeof(Header), " bytes and the ", bytes.size(), " that are left");
      }
      return header.bytes;
    };
    const std::uint64_t size = nvdb::naming(measure, "grid ", grids.size());
    grids.push_back({grids.size(), {GridCodec::none, bytes.first(size), size}});
    bytes = bytes.subspan(size);
  }
  return grids;
}

GridStorage import_grids(const Stream& stream, std::vector<PackedGrid> grids,
                         const GridReadOptions& options, const GridStorage::Resource& resource) {
  refuse_capture(stream, "reading grids");
  if (options.indices) grids = chosen(grids, *options.indices);
  const std::vector<std::size_t> offsets = plan_offsets(grids, options.max_bytes);
  const bool stays = stream.device().is_cpu();
  const Stream host = stays ? stream : Stream::per_thread_default(Device::cpu());
  GridBatch batch{allocate_bytes(host, offsets.back(), stays ? resource : nullptr), {}};
  {
    const auto scope = open_access(batch.memory, host, true);
    unpack_all(grids, offsets, options.repair, batch);
  }
  const GridStorage on_host = storage_of(std::move(batch));
  return stays ? on_host : on_host.to(stream, resource);
}

}  // namespace detail

GridStorage::GridStorage(const Stream& stream, std::span<const std::byte> grids,
                         const GridReadOptions& options, const Resource& resource)
    : GridStorage{[&] {
        const detail::Trace trace{"qferry::import_grids"};
        const auto shape = Shape{1, std::ssize(grids)};
        detail::validate(
            detail::row_major_view(const_cast<std::byte*>(grids.data()), DType::uint8, shape),
            "grids");
        return detail::import_grids(stream, detail::find_raw_grids(grids), options, resource);
      }()} {}

}  // namespace qferry
