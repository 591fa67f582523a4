#include "core/grid/builder.hpp"

#include <algorithm>
#include <bit>

#include "core/grid/checksum.hpp"
#include "core/grid/new_header.hpp"
#include "core/hal/sort.hpp"
#include "qferry/pinned.hpp"

namespace qferry::detail {
namespace {

using hal::GridTally;
using hal::Span;

/// So that a grid and two coordinates of a root tile fit one key.
constexpr std::size_t max_grids = 1 << 24;

/// An empty tally gives NanoVDB's empty box.
VoxelBox box_of(const GridTally& tally) {
  VoxelBox box{};
  for (int axis = 0; axis < 3; ++axis) {
    box.min.at(axis) = static_cast<std::int32_t>(~tally.flipped_min[axis] - GridTally::bias);
    box.max.at(axis) = static_cast<std::int32_t>(tally.max[axis] - GridTally::bias);
  }
  return box;
}

/// All that the host knows of the batch before it has memory.
struct BatchPlan {
  void add(const Placement& placement, const GridTally& tally, std::size_t count) {
    const VoxelBox box = box_of(tally);
    nvdb::Header header = new_header(placement, box);
    header.index = static_cast<std::uint32_t>(grids.size());
    header.count = static_cast<std::uint32_t>(count);
    header.active_voxels = tally.voxels;
    header.index_count = tally.voxels + 1;
    header.node_counts = std::to_array(tally.nodes);
    lay_out_nodes(header);
    header.head_checksum = nvdb::head_of(reinterpret_cast<std::byte*>(&header), sizeof header);

    hal::NewGrid& grid = grids.emplace_back(hal::NewGrid{{}, bytes, {}, leaves});
    for (const nvdb::Level level : {nvdb::leaf, nvdb::lower, nvdb::upper})
      grid.node_offsets[level] = bytes + header.first_node(level);
    auto* head = reinterpret_cast<std::byte*>(grid.head);
    std::memcpy(head, &header, sizeof header);
    std::memcpy(head + sizeof header, &box, sizeof box);
    std::memcpy(head + sizeof header + nvdb::RootLayout::tile_count, &tally.nodes[nvdb::upper], 4);

    nvdb::GridFacts facts = nvdb::inspect_outline(
        header.bytes, [&](std::uint64_t offset, std::uint64_t /*count*/) { return head + offset; });
    facts.is_plain = facts.lacks_tail = true;
    batch.append(std::move(facts));
    bytes += header.bytes;
    leaves += tally.nodes[nvdb::leaf];
    voxels += tally.voxels;
    tiles += tally.nodes[nvdb::upper];
    for (int axis = 0; axis < 3; ++axis) {
      whole.flipped_min[axis] = std::max(whole.flipped_min[axis], tally.flipped_min[axis]);
      whole.max[axis] = std::max(whole.max[axis], tally.max[axis]);
    }
  }

  GridBatch batch;
  std::vector<hal::NewGrid> grids;
  GridTally whole{};  // for its box alone
  std::uint64_t bytes = 0;
  std::uint64_t leaves = 0;
  std::uint64_t voxels = 0;
  std::uint64_t tiles = 0;
};

Operand allocate_grids(Operation& op, const BatchPlan& plan) {
  const Device device = op.stream().device();
  hal::Device& backend = backend_of(device);
  // The host would promise memory that it does not have.
  if (plan.bytes <= (device.is_cpu() ? backend.free_bytes() : backend.facts().memory_bytes)) {
    try {
      return op.result({1, static_cast<std::int64_t>(plan.bytes)}, DType::uint8);
    } catch (const OutOfMemory&) {
      // Thrown again below, with the cause.
    }
  }
  throw OutOfMemory{device.name(), plan.bytes, backend.free_bytes(),
                    concat("the grids have ", counted(plan.voxels, "voxel"), " in ",
                           counted(plan.tiles, "cube"), " of 4096 a side, each of which takes ",
                           "300 KB or more; the voxel size may be too small")};
}

/// In the order of the features. A key has only the bits that the batch's box needs.
hal::Leaves sorted(Operation& op, hal::Leaves leaves, const BatchPlan& plan) {
  hal::KeyLeaves keying{leaves, {}, {}, true, true, scratch<std::uint64_t>(op, plan.leaves)};
  const VoxelBox box = box_of(plan.whole);
  for (int axis = 0; axis < 3; ++axis) {
    keying.first_tile[axis] = box.min.at(axis) >> nvdb::upper_edge_bits;
    const std::uint32_t last =
        (box.max.at(axis) >> nvdb::upper_edge_bits) - keying.first_tile[axis];
    keying.tile_bits[axis] = static_cast<int>(std::bit_width(last));
  }
  const int major_bits = static_cast<int>(std::bit_width(plan.grids.size() - 1)) +
                         keying.tile_bits[0] + keying.tile_bits[1];
  const int minor_bits = keying.tile_bits[2] + hal::KeyLeaves::place_bits;

  const auto sorted_keys = scratch<std::uint64_t>(op, plan.leaves);
  const auto sort_by = [&](bool major, bool minor) {
    keying.has_major = major;
    keying.has_minor = minor;
    op.launch(keying);
    const int bits = (major ? major_bits : 0) + (minor ? minor_bits : 0);
    const auto owners = scratch<std::uint32_t>(op, plan.leaves);
    const std::size_t bytes =
        backend_of(op.stream().device()).sort_workspace(backend_of(op.stream()), plan.leaves, bits);
    op.launch(hal::SortPairs{keying.keys, keying.leaves.owners, sorted_keys, owners, bits,
                             scratch<std::byte>(op, bytes)});
    keying.leaves.owners = owners;
  };
  const bool fits_one_key = major_bits + minor_bits <= 64;
  if (!fits_one_key) sort_by(false, true);
  sort_by(true, fits_one_key);
  return keying.leaves;
}

void write_nodes(Operation& op, hal::Writing writing, const BatchPlan& plan) {
  writing.leaves = sorted(op, writing.leaves, plan);
  const auto counts = scratch<std::uint32_t>(op, 3 * plan.leaves);
  const auto sums = scratch<std::uint32_t>(op, counts.size());
  const std::size_t bytes =
      backend_of(op.stream().device()).scan_workspace(backend_of(op.stream()), counts.size());
  op.launch(hal::CountInLeaves{writing.leaves, counts});
  op.launch(hal::InclusiveSum{counts, sums, scratch<std::byte>(op, bytes)});
  writing.counts = counts;
  writing.sums = sums;
  op.launch(hal::OpenNodes{writing});
  op.launch(hal::WriteLeaves{writing});
}

/// The part of the workspace that a span covers.
template <class T>
ViewState part_at(const ViewState& workspace, Span<T> span) {
  const auto* begin = reinterpret_cast<const std::byte*>(span.data());
  return part_of(workspace, begin - static_cast<const std::byte*>(workspace.data),
                 span.size() * sizeof(T));
}

}  // namespace

void HostPieces::add_box(std::uint32_t grid, std::array<std::int64_t, 3> min,
                         std::array<std::int64_t, 3> end) {
  const auto within = [&](int axis, std::int64_t from) {
    return std::min<std::int64_t>(8, end.at(axis) - from);
  };
  for (std::int64_t x = min[0]; x < end[0]; x += 8) {
    for (std::int64_t y = min[1]; y < end[1]; y += 8) {
      for (std::int64_t z = min[2]; z < end[2]; z += 8) {
        const std::uint64_t line = (1U << within(2, z)) - 1;
        const std::uint64_t plane = line * (0x0101010101010101U >> 8 * (8 - within(1, y)));
        keys.push_back({{static_cast<std::int32_t>(x), static_cast<std::int32_t>(y),
                         static_cast<std::int32_t>(z)},
                        grid});
        std::fill_n(masks.emplace_back().words, within(0, x), plane);
      }
    }
  }
}

Builder::Builder(const Stream& stream, const char* name, std::vector<Placement> placements)
    : placements_{std::move(placements)}, op{stream, name} {
  if (placements_.size() > max_grids)
    nvdb::refuse("at most 2^24 grids are built at once, not ", placements_.size());
}

hal::Pieces Builder::reserve(std::int64_t count, bool has_masks) {
  if (count > hal::Joining::max_pieces) {
    nvdb::refuse("one build takes fewer than 2^30 ", has_masks ? "pieces of leaves" : "points",
                 ", not ", count, "; work on less at a time");
  }
  const auto pieces = static_cast<std::size_t>(count);
  std::size_t bytes = 0;
  // Once to measure, and once to share out. The first ones need the widest alignment.
  const auto share_out = [&](std::byte* block) {
    bytes = 0;
    const auto give = [&]<class T>(Span<T>& span, std::size_t size) {
      if (block != nullptr) span = {reinterpret_cast<T*>(block + bytes), size};
      bytes += size * sizeof(T);
    };
    give(joining_.pieces.masks, pieces);
    give(joining_.pieces.keys, pieces);
    give(joining_.tallies, placements_.size() + 1);
    give(joining_.slots, pieces * hal::Joining::slots_per_piece);
    give(joining_.owners, pieces);
    give(joining_.leaves, pieces);
  };
  share_out(nullptr);
  workspace_ = op.result({1, static_cast<std::int64_t>(bytes)}, DType::uint8);
  share_out(static_cast<std::byte*>(workspace_.data));
  joining_.has_masks = has_masks;
  return joining_.pieces;
}

void Builder::add(HostPieces pieces) {
  const hal::Pieces own = reserve(std::ssize(pieces.keys), true);
  op.copy(part_at(workspace_, own.keys), op.read(owning_view(std::move(pieces.keys)), "keys"));
  op.copy(part_at(workspace_, own.masks), op.read(owning_view(std::move(pieces.masks)), "masks"));
}

std::vector<GridTally> Builder::tally() {
  const ViewState on_device = part_at(workspace_, joining_.tallies);
  op.zero(on_device);
  if (joining_.owners.size() > 0) {
    op.zero(part_at(workspace_, joining_.slots));
    op.launch(hal::ClaimNodes{joining_});
    op.launch(hal::JoinPieces{joining_});
    op.launch(hal::TallyLeaves{joining_});
  }
  const ViewState pinned = allocate_pinned(op.stream().device(), on_device.shape);
  op.fence().hold(pinned.owner);
  op.copy(pinned, on_device);
  op.finish().wait();
  const auto* tallies = static_cast<const GridTally*>(pinned.data);
  return {tallies, tallies + placements_.size()};
}

GridStorage Builder::finish() {
  const Stream stream = op.stream();
  const std::vector<GridTally> tallies = tally();
  BatchPlan plan;
  for (std::size_t i = 0; i < tallies.size(); ++i)
    plan.add(placements_[i], tallies[i], tallies.size());
  require_voxel_count(plan.voxels);
  if (3 * plan.leaves > INT32_MAX)
    nvdb::refuse("a batch cannot have ", plan.leaves, " leaves; the voxel size may be too small");

  Operation writer{stream, "qferry::write_nodes"};
  writer.read_in_place(workspace_);
  const Operand memory = allocate_grids(writer, plan);
  writer.zero(memory);
  const hal::Writing writing{{joining_.pieces, joining_.leaves.subspan(0, plan.leaves)},
                             {},
                             {},
                             upload(writer, plan.grids),
                             span_of<std::byte>(memory)};
  if (!plan.grids.empty()) writer.launch(hal::WriteHeads{writing});
  if (plan.leaves > 0) write_nodes(writer, writing, plan);
  writer.finish();
  plan.batch.memory = static_cast<const ViewState&>(memory);
  return storage_of(std::move(plan.batch));
}

}  // namespace qferry::detail
