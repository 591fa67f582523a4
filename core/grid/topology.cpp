#include "core/grid/topology.hpp"

#include <algorithm>

#include "core/base/renewed_mutex.hpp"
#include "core/grid/active.hpp"
#include "core/grid/builder.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"

namespace qferry::detail {
namespace {

void add_active_voxels(HostPieces& pieces, std::uint64_t& voxels, const GridBatch& batch,
                       std::uint32_t index) {
  const StoredGrid& grid = batch.grids[index];
  if (!nvdb::tree_layout(grid.facts->info.type))
    nvdb::refuse("the nodes of ", name_of(grid.facts->info.type), " grids are unknown to qferry");
  const std::shared_ptr<std::byte> host = download(batch, grid);
  nvdb::check_nodes(*grid.facts, host.get());  // nobody has, if it was adopted on a GPU
  nvdb::for_each_active_cube(*grid.facts, host.get(), [&](const nvdb::ActiveCube& cube) {
    const std::uint64_t active = nvdb::active_voxels(cube);
    require_voxel_count(voxels += active);
    const auto [x, y, z] = cube.origin;
    if (const std::int64_t edge = cube.edge; cube.leaf == nullptr) {
      pieces.add_box(index, {x, y, z}, {x + edge, y + edge, z + edge});
    } else if (active > 0) {
      pieces.keys.push_back({{x, y, z}, index});
      std::ranges::copy(cube.leaf->mask, pieces.masks.emplace_back().words);
    }
  });
}

/// Another tool's tree may have tiles, and its nodes may lie anywhere, so the host walks it.
GridStorage rebuild(const GridBatch& batch) {
  HostPieces pieces;
  std::uint64_t voxels = 0;
  for (std::uint32_t index = 0; index < batch.grids.size(); ++index)
    nvdb::naming([&] { add_active_voxels(pieces, voxels, batch, index); }, "grid ", index);
  Builder builder{batch.memory.buffer->home(), "qferry::find_voxels", placements_of(batch)};
  builder.add(std::move(pieces));
  return builder.finish();
}

Topology make_topology(const GridBatch& batch) {
  const Stream& home = batch.memory.buffer->home();
  refuse_capture(home, "finding the rows of grids");
  const CancelScope uninterrupted{nullptr};  // since the result is kept
  Topology topology;
  if (!std::ranges::all_of(batch.grids, [](const auto& grid) { return grid.facts->is_plain; }))
    topology.rebuilt = rebuild(batch);
  const GridBatch& plain = topology.rebuilt ? batch_of(*topology.rebuilt) : batch;

  std::vector<hal::IndexGrid> table;
  for (std::size_t i = 0; i < batch.grids.size(); ++i) {
    const nvdb::GridFacts& facts = *batch.grids[i].facts;
    const nvdb::Header& header = plain.grids[i].facts->header;
    const bool is_foreign = !facts.is_plain && (facts.info.type == GridType::on_index ||
                                                facts.info.type == GridType::on_index_mask);
    // Some writers leave the count of indices at 0.
    const std::uint64_t rows = is_foreign && facts.header.index_count > 0
                                   ? facts.header.index_count - 1
                                   : header.active_voxels;
    require_voxel_count(rows);
    require_voxel_count(topology.rows() + rows);
    const std::byte* leaves = plain.data(plain.grids[i]);
    if (header.node_counts[nvdb::leaf] > 0) leaves += header.first_node(nvdb::leaf);
    table.push_back({is_foreign ? batch.ref(batch.grids[i]) : plain.ref(plain.grids[i]),
                     topology.rows(), static_cast<std::int64_t>(rows),
                     reinterpret_cast<const nvdb::IndexLeaf*>(leaves), topology.leaf_offsets.back(),
                     !is_foreign, to_voxels(header.double_map), to_world(header.double_map)});
    topology.trees.push_back(table.back().tree);
    topology.row_offsets.push_back(topology.rows() + static_cast<std::int64_t>(rows));
    topology.leaf_offsets.push_back(topology.leaf_offsets.back() + header.node_counts[nvdb::leaf]);
    topology.has_foreign_rows |= is_foreign;
  }
  topology.table = allocate_bytes(home, table.size() * sizeof(hal::IndexGrid), nullptr);
  copy_matrix(home, topology.table, Internals::state(owning_view(std::move(table))));
  return topology;
}

}  // namespace

const Topology& topology_of(const GridBatch& batch) {
  // Not held while one is made, which may take long. Of two that are made at once, the first stays.
  static RenewedMutex mutex;
  if (const std::lock_guard lock{mutex}; batch.topology) return *batch.topology;
  const auto made = std::make_shared<const Topology>(make_topology(batch));
  const std::lock_guard lock{mutex};
  if (!batch.topology) batch.topology = made;
  return *batch.topology;
}

const GridStorage& plain_grids(const GridStorage& grids) {
  const Topology& topology = topology_of(batch_of(grids));
  return topology.rebuilt ? *topology.rebuilt : grids;
}

GridOperand::GridOperand(Operation& op, const GridStorage& grids)
    : topology{topology_of(batch_of(grids))},
      table{span_of<const hal::IndexGrid>(topology.table),
            span_of<const std::byte>(batch_of(grids).memory),
            {}} {
  require_on(op.stream(), batch_of(grids));
  op.read_in_place(batch_of(grids).memory);
  op.read_in_place(topology.table);
  if (!topology.rebuilt) return;
  op.read_in_place(batch_of(*topology.rebuilt).memory);
  table.rebuilt = span_of<const std::byte>(batch_of(*topology.rebuilt).memory);
}

void GridOperand::list_voxels(Operation& op, const Operand& voxels, std::size_t begin,
                              std::size_t end) const {
  if (voxels.shape.rows == 0) return;
  if (topology.has_foreign_rows) op.launch(hal::ClearVoxels{voxels});
  const std::int64_t first_leaf = topology.leaf_offsets[begin];
  if (const std::int64_t leaves = topology.leaf_offsets[end] - first_leaf; leaves > 0)
    op.launch(hal::ListVoxels{table, first_leaf, leaves, topology.row_offsets[begin], voxels});
}

hal::Places GridOperand::voxels(Operation& op) const {
  const Operand all = op.scratch({topology.rows(), 3}, DType::int32);
  list_voxels(op, all, 0, table.grids.size());
  return places_of(op, all, topology.row_offsets);
}

}  // namespace qferry::detail
