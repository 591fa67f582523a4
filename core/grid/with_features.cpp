// Grids that hold their features, in fVDB's two forms: as the values of an ordinary grid where
// NanoVDB has a type for them, and else in an index grid's blind data.
#include <algorithm>
#include <bit>
#include <numeric>

#include "core/base/cancel.hpp"
#include "core/grid/checksum.hpp"
#include "core/grid/new_header.hpp"
#include "core/grid/topology.hpp"
#include "qferry/grid_features.hpp"

namespace qferry {
namespace detail {
namespace {

using FeatureAxes = std::vector<std::int64_t>;

GridType type_to_hold(DType dtype, std::int64_t cols, const FeatureAxes& axes) {
  // fVDB reads a row back into its shape only if that has one axis longer than 1.
  if (std::ranges::count_if(axes, [](std::int64_t axis) { return axis != 1; }) > 1)
    return GridType::on_index;
  using enum GridType;
  for (const GridType type : {float32, float64, vec3f, vec3d, vec4f, vec4d, int32, int64}) {
    const nvdb::ValueForm form = nvdb::value_form(type).value();
    if (form.dtype == dtype && form.cols == cols) return type;
  }
  return on_index;
}

/// Writes the tree of a plain grid again, with its nodes in a row and of the header's type.
class TreeCopy {
 public:
  TreeCopy(const nvdb::Header& header, std::byte* grid, const std::byte* rows,
           std::size_t row_bytes)
      : to_{nvdb::tree_layout(header.type).value()},
        is_index_{nvdb::is_index(header.type)},
        grid_{grid},
        next_{header.first_node(nvdb::leaf), header.first_node(nvdb::lower),
              header.first_node(nvdb::upper)},
        rows_{rows},
        row_bytes_{row_bytes} {}

  void copy_root(const std::byte* source, std::uint32_t tiles) {
    std::byte* root = grid_ + sizeof(nvdb::Header);
    std::memcpy(root, source, sizeof(VoxelBox));
    std::uint32_t kept = 0;
    for (std::uint32_t i = 0; i < tiles; ++i) {
      const std::byte* tile = source + from_.root.tiles + i * from_.root.tile_bytes;
      const auto child = nvdb::load<std::int64_t>(tile + nvdb::RootLayout::tile_child);
      if (child == 0) continue;
      std::byte* copy = root + to_.root.tiles + kept++ * to_.root.tile_bytes;
      std::memcpy(copy, tile, sizeof(std::uint64_t));
      link(copy + nvdb::RootLayout::tile_child, copy_node(source + child, nvdb::upper) - root);
    }
    std::memcpy(root + nvdb::RootLayout::tile_count, &kept, sizeof kept);
  }

 private:
  static void link(std::byte* entry, std::int64_t offset) {
    std::memcpy(entry, &offset, sizeof offset);
  }

  template <class Visit>
  static void for_each_bit(const std::byte* mask, std::uint64_t bits, Visit visit) {
    for (std::uint64_t first = 0; first < bits; first += 64) {
      for (auto word = nvdb::load<std::uint64_t>(mask + first / 8); word != 0; word &= word - 1)
        visit(first + std::countr_zero(word));
    }
  }

  std::byte* copy_node(const std::byte* source, nvdb::Level level) {
    std::byte* node = grid_ + next_.at(level);
    if (level == nvdb::leaf) {
      next_.at(level) += to_.min_leaf_bytes;
      std::memcpy(node, source, is_index_ ? sizeof(nvdb::IndexLeaf) : sizeof(nvdb::LeafHead));
      if (is_index_) return node;
      std::byte* values = node + to_.min_leaf_bytes - nvdb::leaf_voxels * row_bytes_;
      for_each_bit(source + offsetof(nvdb::LeafHead, mask), nvdb::leaf_voxels, [&](auto voxel) {
        std::memcpy(values + voxel * row_bytes_, rows_, row_bytes_);
        rows_ += row_bytes_;
      });
      return node;
    }
    const nvdb::InnerLayout& from = level == nvdb::upper ? from_.upper : from_.lower;
    const nvdb::InnerLayout& to = level == nvdb::upper ? to_.upper : to_.lower;
    next_.at(level) += to.bytes;
    std::memcpy(node, source, from.child_mask + from.entry_count / 8);  // the box and the masks
    for_each_bit(source + from.child_mask, from.entry_count, [&](auto entry) {
      const auto child = nvdb::load<std::int64_t>(source + from.entries + entry * from.entry_bytes);
      link(node + to.entries + entry * to.entry_bytes,
           copy_node(source + child, level == nvdb::upper ? nvdb::lower : nvdb::leaf) - node);
    });
    return node;
  }

  nvdb::TreeLayout from_ = nvdb::tree_layout(GridType::on_index).value();
  nvdb::TreeLayout to_;
  bool is_index_;
  std::byte* grid_;
  std::array<std::uint64_t, 3> next_;
  const std::byte* rows_;
  std::size_t row_bytes_;
};

/// One grid of the result.
class Holder {
 public:
  Holder(const nvdb::GridFacts& plain, const std::string& name, DType dtype, std::int64_t cols,
         const FeatureAxes& axes)
      : plain_{plain},
        header_{new_header({plain.header.double_map, plain.header.name.data()}, plain.info.box)},
        name_{name},
        row_bytes_{cols * size_of(dtype)},
        shape_{std::ssize(axes) + 1, static_cast<std::int64_t>(plain.header.active_voxels)} {
    shape_.insert(shape_.end(), axes.begin(), axes.end());
    header_.type = type_to_hold(dtype, cols, axes);
    header_.grid_class = is_tensor() ? nvdb::tensor_class : 0;
    header_.active_voxels = plain.header.active_voxels;
    header_.index_count = is_tensor() ? header_.active_voxels + 1 : 0;
    header_.node_counts = plain.header.node_counts;
    lay_out_nodes(header_);

    const std::uint64_t shape_bytes = shape_.size() * sizeof(std::int64_t);
    const std::uint64_t bytes = nvdb::round_up(shape_bytes + (is_tensor() ? all_row_bytes() : 0));
    entries_.push_back({0,
                        is_tensor() ? bytes : shape_.size(),
                        is_tensor() ? 1U : 8U,
                        0,
                        0,
                        GridType::unknown,
                        {}});
    std::ranges::copy(concat(nvdb::fvdb_data_name, is_tensor() ? name_of(dtype) : ""),
                      entries_.back().name.begin());
    if (name.size() >= header_.name.size()) {
      header_.flags |= nvdb::long_name_flag;
      entries_.push_back(
          {0, name.size() + 1, 1, 0, nvdb::BlindEntry::name_class, GridType::unknown, {}});
    }
    header_.blind_count = static_cast<std::uint32_t>(entries_.size());
    header_.bytes += entries_.size() * sizeof(nvdb::BlindEntry);
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      entries_[i].offset = header_.bytes - entry_at(i);
      header_.bytes += nvdb::round_up(entries_[i].count * entries_[i].value_bytes);
    }
  }

  [[nodiscard]] std::uint64_t bytes() const { return header_.bytes; }
  [[nodiscard]] std::uint64_t all_row_bytes() const { return header_.active_voxels * row_bytes_; }

  /// Into zeros.
  void write(std::byte* grid, const std::byte* source, const std::byte* rows, std::size_t index,
             std::size_t count) {
    TreeCopy{header_, grid, rows, row_bytes_}.copy_root(
        source + plain_.header.first_node(nvdb::root), plain_.root_tiles);
    std::memcpy(grid + entry_at(0), entries_.data(), entries_.size() * sizeof(nvdb::BlindEntry));
    std::byte* data = grid + entry_at(0) + entries_[0].offset;
    data = std::ranges::copy(std::as_bytes(std::span{shape_}), data).out;
    if (is_tensor()) std::copy_n(rows, all_row_bytes(), data);
    if (entries_.size() > 1)
      std::ranges::copy(std::as_bytes(std::span{name_}), grid + entry_at(1) + entries_[1].offset);

    header_.index = static_cast<std::uint32_t>(index);
    header_.count = static_cast<std::uint32_t>(count);
    header_.head_checksum = nvdb::head_of(reinterpret_cast<std::byte*>(&header_), sizeof header_);
    std::memcpy(grid, &header_, sizeof header_);
    nvdb::add_tail(grid);
  }

 private:
  [[nodiscard]] bool is_tensor() const { return header_.type == GridType::on_index; }
  [[nodiscard]] std::uint64_t entry_at(std::size_t index) const {
    return header_.blind_offset + index * sizeof(nvdb::BlindEntry);
  }

  const nvdb::GridFacts& plain_;
  nvdb::Header header_;
  const std::string& name_;
  std::uint64_t row_bytes_;
  FeatureAxes shape_;  // as it is stored: the rank first
  std::vector<nvdb::BlindEntry> entries_;
};

void require_axes(const FeatureAxes& axes, std::int64_t cols) {
  const bool is_sound =
      axes.size() < 64 && std::ranges::all_of(axes, [](auto n) { return n >= 0; });
  if (is_sound && std::accumulate(axes.begin(), axes.end(), 1.0, std::multiplies{}) ==
                      static_cast<double>(cols))
    return;
  nvdb::refuse("the axes are not those of a row of ", counted(cols, "feature"));
}

}  // namespace
}  // namespace detail

GridStorage grid::with_features(const Stream& stream, const GridStorage& grids,
                                const ConstView& features,
                                const std::optional<std::vector<std::int64_t>>& axes) {
  using namespace detail;
  const Trace trace{"qferry::with_features"};
  const CancelScope uninterrupted{nullptr};  // the host follows the offsets that it downloads
  const std::int64_t cols = features.shape().cols;
  const FeatureAxes row_axes = axes.value_or(FeatureAxes{cols});
  require_axes(row_axes, cols);
  const GridStorage& plain = plain_grids(grids);
  // Another tool's index grid may number its voxels otherwise.
  const HostArray rows = upsample(stream, grids, features, plain, 1).to_host();

  const GridBatch& source = batch_of(plain);
  std::vector<Holder> holders;
  std::vector<GridPlace> layout;
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < grids.size(); ++i) {
    holders.emplace_back(*source.grids[i].facts, grids.info(i).name, rows.dtype(), cols, row_axes);
    layout.push_back({bytes, holders.back().bytes(), type_to_hold(rows.dtype(), cols, row_axes)});
    bytes += holders.back().bytes();
  }

  const Stream host = Stream::per_thread_default(Device::cpu());
  const ViewState memory = allocate_bytes(host, bytes, nullptr);
  {
    const auto scope = open_access(memory, host, true);
    auto* target = static_cast<std::byte*>(memory.data);
    std::fill_n(target, bytes, std::byte{0});
    const auto* next = static_cast<const std::byte*>(Internals::state(ConstView{rows}).data);
    for (std::size_t i = 0; i < grids.size(); ++i) {
      holders[i].write(target + layout[i].offset, download(source, source.grids[i]).get(), next, i,
                       grids.size());
      next += holders[i].all_row_bytes();
    }
  }
  return GridStorage::adopt(host, Internals::make<ConstView>(memory), layout);
}

}  // namespace qferry
