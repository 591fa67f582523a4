// Merging, selecting and splitting are all one gather: a table of pieces goes to the device, behind
// the new grids in their own block, and one kernel copies them. The new metadata is made while it
// runs.
#include <limits>

#include "core/grid/batch.hpp"
#include "core/grid/checksum.hpp"
#include "core/hal/grid.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/transfer.hpp"
#include "qferry/pinned.hpp"

namespace qferry {
namespace detail {
namespace {

using hal::GridPiece;

class Gather {
 public:
  /// For `count` grids. Its scope ends with run().
  Gather(const Stream& stream, std::size_t count)
      : op_{stream, "qferry::gather_grids"}, count_{count} {
    if (count > std::numeric_limits<std::uint32_t>::max()) {
      nvdb::refuse("a storage holds fewer than 2^32 grids, not ", count);
    }
    if (count == 0) return;
    table_ =
        allocate_pinned(stream.device(), {static_cast<std::int64_t>(count + 1), sizeof(GridPiece)});
    pieces_ = {static_cast<GridPiece*>(table_.data), count + 1};
  }

  void add(const GridBatch& batch, const StoredGrid& grid) { add(batch, grid, grid.bytes); }

  void add(const GridBatch& batch, const StoredGrid& grid, std::uint64_t bytes) {
    if (batch.memory.buffer.get() != latest_) {
      if (batch.memory.device != device_) require_on(op_.stream(), batch);
      op_.order(batch.memory);
      latest_ = batch.memory.buffer.get();
    }
    pieces_[added_++] = {batch.data(grid), bytes_, grid.head_shift};
    bytes_ += bytes;
  }

  [[nodiscard]] ViewState run(bool apart, const GridStorage::Resource& resource) {
    const Stream& stream = op_.stream();
    if (count_ == 0) return allocate_bytes(stream, 0, resource);
    pieces_[count_] = {nullptr, bytes_, 0};
    ViewState memory = allocate_bytes(stream, bytes_, resource, pieces_.size_bytes());
    op_.fence().await_allocation(memory.buffer->home(), memory.buffer);
    op_.fence().hold(table_.owner);

    auto* target = static_cast<std::byte*>(memory.data);
    DeviceState& device = state_of(stream.device());
    device.backend.copy(backend_of(stream), target + bytes_, pieces_.data(), pieces_.size_bytes());
    op_.launch(hal::GatherGrids{target, bytes_, reinterpret_cast<const GridPiece*>(target + bytes_),
                                static_cast<std::uint32_t>(count_), apart, pieces_.data()});
    device.tally.bytes_copied += bytes_;
    op_.finish();
    return memory;
  }

 private:
  Operation op_;
  Device device_ = op_.stream().device();
  std::size_t count_;
  ViewState table_;
  std::span<GridPiece> pieces_;
  std::size_t added_ = 0;
  std::uint64_t bytes_ = 0;
  const Buffer* latest_ = nullptr;
};

/// `for_each_grid(visit)` calls `visit(batch, grid)` for each of `count` grids.
template <class ForEachGrid>
GridStorage gather(const Stream& stream, std::size_t count, const GridStorage::Resource& resource,
                   ForEachGrid for_each_grid) {
  Gather copy{stream, count};
  for_each_grid([&](const GridBatch& batch, const StoredGrid& grid) { copy.add(batch, grid); });
  GridBatch result{copy.run(false, resource), {}};
  result.grids.reserve(count);
  std::uint64_t offset = 0;
  for_each_grid([&](const GridBatch& /*batch*/, const StoredGrid& grid) {
    result.grids.emplace_back(grid).offset = std::exchange(offset, offset + grid.bytes);
  });
  return storage_of(std::move(result));
}

nvdb::GridFacts standing_alone(const nvdb::GridFacts& original, BlindData blind_data) {
  nvdb::GridFacts facts = original;
  nvdb::Header& header = facts.header;
  header.index = 0;
  header.count = 1;
  if (blind_data == BlindData::drop) {
    header.bytes = facts.info.bytes = header.tree_end();
    header.blind_count = 0;
    if (nvdb::has_tail(header)) header.tail_checksum = facts.bare_tail;
    facts.info.name = header.name.data();
    facts.info.feature_axes = nvdb::own_feature_axes(header.type);
    facts.channel.reset();
  }
  if (header.blind_count == 0) {
    header.blind_offset = header.bytes;
    header.flags &= ~nvdb::long_name_flag;
  }
  nvdb::mend_head(header, original.header, facts.head_end);
  return facts;
}

}  // namespace
}  // namespace detail

GridStorage GridStorage::merge(const Stream& stream, const std::vector<GridStorage>& sources,
                               const Resource& resource) {
  std::size_t count = 0;
  for (const GridStorage& source : sources) count += source.state_->grids.size();
  return detail::gather(stream, count, resource, [&](auto visit) {
    for (const GridStorage& source : sources) {
      for (const detail::StoredGrid& grid : source.state_->grids) visit(*source.state_, grid);
    }
  });
}

GridStorage GridStorage::select(const Stream& stream, const std::vector<std::size_t>& indices,
                                const Resource& resource) const {
  return detail::gather(stream, indices.size(), resource, [&](auto visit) {
    for (const std::size_t index : indices) visit(*state_, state_->at(index));
  });
}

GridStorage GridStorage::slice(const Stream& stream, std::size_t begin, std::size_t end,
                               const Resource& resource) const {
  if (begin > end || end > size()) {
    nvdb::refuse("there is no slice from ", begin, " to ", end, " among ",
                 detail::counted(size(), "grid"));
  }
  return detail::gather(stream, end - begin, resource, [&](auto visit) {
    for (std::size_t index = begin; index < end; ++index) visit(*state_, state_->grids[index]);
  });
}

std::vector<GridStorage> GridStorage::split(const Stream& stream, const Resource& resource) const {
  detail::Gather copy{stream, size()};
  for (const detail::StoredGrid& grid : state_->grids) copy.add(*state_, grid);
  const detail::ViewState memory = copy.run(true, resource);
  std::vector<GridStorage> parts;
  parts.reserve(size());
  for (const auto& [offset, bytes, head_shift, facts] : state_->grids) {
    parts.push_back(detail::storage_of(
        {detail::part_of(memory, offset, bytes), {{0, bytes, head_shift, facts}}}));
  }
  return parts;
}

GridStorage GridStorage::standalone(const Stream& stream, std::size_t index, BlindData blind_data,
                                    const Resource& resource) const {
  const detail::StoredGrid& original = state_->at(index);
  detail::GridBatch result;
  result.append(detail::standing_alone(*original.facts, blind_data));
  const detail::StoredGrid& grid = result.grids.front();

  detail::Gather copy{stream, 1};
  copy.add(*state_, original, grid.bytes);
  result.memory = copy.run(true, resource);
  detail::ViewState header = detail::row_major_view(const_cast<nvdb::Header*>(&grid.facts->header),
                                                    DType::uint8, {1, sizeof(nvdb::Header)});
  header.owner = grid.facts;
  detail::copy_matrix(stream, detail::part_of(result.memory, 0, sizeof(nvdb::Header)), header);
  return detail::storage_of(std::move(result));
}

}  // namespace qferry
