#include <algorithm>

#include "core/grid/batch.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"
#include "qferry/pinned.hpp"

namespace qferry {
namespace detail {
namespace {

using nvdb::refuse;

/// A header, and a small root behind it.
constexpr std::size_t prefix_bytes = 2048;

void check_memory(const Stream& stream, const ViewState& memory) {
  if (memory.device.value_or(Device::cpu()) != stream.device()) {
    refuse("the memory is on ", memory.device.value_or(Device::cpu()).name(),
           " but the stream is on ", stream.device().name(),
           "; adopt it with a stream of its own device, and then use GridStorage::to");
  }
  validate(memory, "grids");
  if (is_empty(memory.shape)) return;
  if (!is_row_major(memory)) refuse("the memory has gaps: its strides must be row-major");
  if (reinterpret_cast<std::uintptr_t>(memory.data) % nvdb::alignment != 0) {
    refuse("the memory (at ", memory.data, ") is not aligned to ", nvdb::alignment, " bytes");
  }
  if (!memory.buffer && !has_owner(memory)) {
    refuse("the memory has no owner to keep it alive; pass view.owned_by(owner)");
  }
}

void check_layout(std::span<const GridPlace> layout, std::size_t total) {
  std::size_t end = 0;
  for (std::size_t index = 0; index < layout.size(); ++index) {
    const auto [offset, bytes, type] = layout[index];
    if (offset + bytes < offset) {
      refuse("grid ", index, ": its offset (", offset, ") and size (", bytes, ") overflow");
    }
    if (offset % nvdb::alignment != 0 || bytes % nvdb::alignment != 0) {
      refuse("grid ", index, ": its offset (", offset, ") and size (", bytes,
             ") must be aligned to ", nvdb::alignment, " bytes; a copy from the host pads it");
    }
    if (offset != end) {
      refuse("grid ", index, ": its offset (", offset, ") ",
             offset > end ? "leaves a gap after" : "overlaps what ends at", " byte ", end);
    }
    end += bytes;
    if (end > total) {
      refuse("grid ", index, ": it ends at byte ", end, ", past the memory's ", total);
    }
  }
  if (end < total) refuse("the layout describes only ", end, " of the memory's ", total, " bytes");
}

/// The first bytes of every grid, for one wait in all.
std::vector<std::byte> download_prefixes(const Stream& stream, const ViewState& memory,
                                         std::span<const GridPlace> layout) {
  const ViewState pinned =
      allocate_pinned(stream.device(), {static_cast<std::int64_t>(layout.size()), prefix_bytes});
  auto* prefixes = static_cast<std::byte*>(pinned.data);
  Operation op{stream, "qferry::read_grid_headers"};
  op.order(memory);
  op.fence().hold(pinned.owner);
  for (std::size_t i = 0; i < layout.size(); ++i) {
    backend_of(stream.device())
        .copy(backend_of(stream), prefixes + i * prefix_bytes,
              static_cast<const std::byte*>(memory.data) + layout[i].offset,
              std::min(prefix_bytes, layout[i].bytes));
  }
  op.finish().wait();
  return {prefixes, prefixes + layout.size() * prefix_bytes};
}

/// Checking the nodes would mean downloading them, so they are the caller's word.
nvdb::GridFacts inspect_on_gpu(const Stream& stream, const ViewState& grid,
                               const std::byte* prefix) {
  std::vector<std::byte> fetched;
  const nvdb::Fetch fetch = [&](std::uint64_t offset, std::uint64_t count) -> const std::byte* {
    if (offset + count <= prefix_bytes) return prefix + offset;
    fetched.resize(count);
    const ViewState source = part_of(grid, offset, count);
    copy_matrix(stream, row_major_view(fetched.data(), DType::uint8, source.shape), source);
    return fetched.data();
  };
  nvdb::GridFacts facts = nvdb::inspect_outline(grid.shape.cols, fetch);
  nvdb::check_head(facts, fetch);
  nvdb::inspect_blind_data(facts, fetch);
  return facts;
}

nvdb::GridFacts inspect_on_host(const ViewState& grid) {
  nvdb::GridFacts facts = nvdb::inspect_whole(
      grid.shape.cols,
      [&](std::uint64_t offset, std::uint64_t /*count*/) {
        return static_cast<const std::byte*>(grid.data) + offset;
      },
      false);
  facts.header =
      nvdb::load<nvdb::Header>(static_cast<const std::byte*>(grid.data));  // stale or not
  return facts;
}

}  // namespace
}  // namespace detail

GridStorage GridStorage::adopt(const Stream& stream, const ConstView& memory,
                               std::span<const GridPlace> layout) {
  const detail::Trace trace{"qferry::adopt_grids"};
  detail::refuse_capture(stream, "adopting grids");
  const detail::ViewState& view = detail::Internals::state(memory);
  detail::check_memory(stream, view);
  const std::size_t total = detail::dense_bytes(view.shape, view.dtype);
  detail::check_layout(layout, total);
  if (layout.empty()) return GridStorage{stream};

  detail::GridBatch batch{detail::part_of(view, 0, total), {}};
  const std::vector<std::byte> prefixes = detail::download_prefixes(stream, batch.memory, layout);
  for (std::size_t index = 0; index < layout.size(); ++index) {
    const auto inspect = [&] {
      const GridPlace& place = layout[index];
      const detail::ViewState grid = detail::part_of(batch.memory, place.offset, place.bytes);
      nvdb::GridFacts facts =
          stream.device().is_cpu()
              ? detail::inspect_on_host(grid)
              : detail::inspect_on_gpu(stream, grid, &prefixes[index * detail::prefix_bytes]);
      if (facts.info.type != place.type) {
        nvdb::refuse("the type is ", name_of(facts.info.type), " in the header, but ",
                     name_of(place.type), " in the layout");
      }
      return facts;
    };
    batch.append(nvdb::naming(inspect, "grid ", index));
  }
  batch.memory = detail::give_home(stream, batch.memory);
  return detail::storage_of(std::move(batch));
}

}  // namespace qferry
