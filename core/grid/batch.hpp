// What lies behind a GridStorage.
#pragma once

#include <memory>
#include <vector>

#include "core/grid/inspect.hpp"
#include "core/hal/grid.hpp"
#include "qferry/grid.hpp"

namespace qferry::detail {

/// What a merge needs of a grid is here and not behind the pointer, which would miss the cache.
struct StoredGrid {
  std::uint64_t offset;
  std::uint64_t bytes;
  std::uint32_t head_shift;
  std::shared_ptr<const nvdb::GridFacts> facts;
};

struct Topology;

struct GridBatch {
  /// One row of bytes in a buffer.
  ViewState memory;
  std::vector<StoredGrid> grids;
  /// Filled and guarded by topology_of().
  mutable std::shared_ptr<const Topology> topology = nullptr;

  /// Throws InvalidArgument.
  [[nodiscard]] const StoredGrid& at(std::size_t index) const;
  [[nodiscard]] std::byte* data(const StoredGrid& grid) const {
    return static_cast<std::byte*>(memory.data) + grid.offset;
  }
  [[nodiscard]] hal::GridRef ref(const StoredGrid& grid) const {
    const nvdb::GridFacts& facts = *grid.facts;
    return {data(grid), grid.bytes, facts.header.first_node(nvdb::root), facts.root_tiles,
            facts.info.type};
  }
  /// Notes a grid that lies behind the others.
  void append(nvdb::GridFacts facts);
};

/// Throws InvalidArgument.
void require_index(std::size_t index, std::size_t count);

/// One row of `bytes`, in a block with `spare_bytes` more.
[[nodiscard]] ViewState allocate_bytes(const Stream& stream, std::size_t bytes,
                                       const GridStorage::Resource& resource,
                                       std::size_t spare_bytes = 0);
/// A run of one row of bytes.
[[nodiscard]] ViewState part_of(ViewState memory, std::size_t offset, std::size_t bytes);

[[nodiscard]] GridStorage storage_of(GridBatch batch);
[[nodiscard]] const GridBatch& batch_of(const GridStorage& grids);
/// A copy of a run of the batch's bytes, once they have been written.
[[nodiscard]] std::shared_ptr<std::byte> download(const GridBatch& batch, std::uint64_t offset,
                                                  std::uint64_t bytes);
[[nodiscard]] inline std::shared_ptr<std::byte> download(const GridBatch& batch,
                                                         const StoredGrid& grid) {
  return download(batch, grid.offset, grid.bytes);
}
/// Throws InvalidArgument unless the batch is on `stream`'s device.
void require_on(const Stream& stream, const GridBatch& batch);

}  // namespace qferry::detail
