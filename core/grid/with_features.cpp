// Grids that hold their features, in fVDB's two forms: as the values of an ordinary grid where
// NanoVDB has a type for them, and else in an index grid's blind data.
#include <algorithm>
#include <numeric>

#include "core/base/cancel.hpp"
#include "core/grid/checksum.hpp"
#include "core/grid/new_header.hpp"
#include "core/grid/topology.hpp"
#include "core/grid/tree_values.hpp"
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

/// One grid of the result.
class Holder {
 public:
  Holder(const GridBatch& given, const GridBatch& plain, std::size_t index, DType dtype,
         std::int64_t cols, const FeatureAxes& axes)
      : given_{*given.grids[index].facts},
        plain_{*plain.grids[index].facts},
        header_{new_header({plain_.header.double_map, plain_.header.name.data()}, plain_.info.box)},
        row_bytes_{cols * size_of(dtype)},
        shape_{std::ssize(axes) + 1, static_cast<std::int64_t>(plain_.header.active_voxels)} {
    shape_.insert(shape_.end(), axes.begin(), axes.end());
    header_.type = type_to_hold(dtype, cols, axes);
    header_.grid_class = is_tensor() ? nvdb::tensor_class : 0;
    header_.active_voxels = plain_.header.active_voxels;
    header_.index_count = is_tensor() ? header_.active_voxels + 1 : 0;
    header_.node_counts = plain_.header.node_counts;
    lay_out_nodes(header_);
    if (!nvdb::is_index(given_.info.type))
      keep_inactive_values(download(given, given.grids[index]));
    add_blind_data(dtype);
  }

  [[nodiscard]] GridPlace place_at(std::size_t offset) const {
    return {offset, header_.bytes, header_.type};
  }
  [[nodiscard]] std::uint64_t all_row_bytes() const { return header_.active_voxels * row_bytes_; }

  /// Into zeros.
  void write(std::byte* grid, const GridBatch& plain, std::size_t index, const std::byte* rows) {
    if (kept_tree_) {
      std::copy_n(kept_tree_.get(), given_.header.tree_end(), grid);
      nvdb::replace_active_values(given_, kept_tree_.get(), grid, rows);
    } else {
      nvdb::copy_tree(plain_, download(plain, plain.grids[index]).get(), header_, grid, rows);
    }
    std::memcpy(grid + entry_at(0), entries_.data(), entries_.size() * sizeof(nvdb::BlindEntry));
    std::byte* data = grid + entry_at(0) + entries_[0].offset;
    data = std::ranges::copy(std::as_bytes(std::span{shape_}), data).out;
    if (is_tensor()) std::copy_n(rows, all_row_bytes(), data);
    if (entries_.size() > 1) {
      std::ranges::copy(std::as_bytes(std::span{given_.info.name}),
                        grid + entry_at(1) + entries_[1].offset);
    }

    header_.index = static_cast<std::uint32_t>(index);
    header_.count = static_cast<std::uint32_t>(plain.grids.size());
    header_.head_checksum = nvdb::head_of(reinterpret_cast<std::byte*>(&header_), sizeof header_);
    std::memcpy(grid, &header_, sizeof header_);
    nvdb::add_tail(grid);
  }

 private:
  /// A level set's background and inactive values tell the inside from the outside.
  void keep_inactive_values(std::shared_ptr<std::byte> source) {
    const nvdb::Header& own = given_.header;
    if (own.type == header_.type && nvdb::has_only_leaves(given_, source.get())) {
      kept_tree_ = std::move(source);
      // Its statistics are outdated, so their flags go.
      header_.flags = own.flags & (nvdb::has_box_flag | nvdb::breadth_first_flag);
      header_.grid_class = own.grid_class;
      header_.node_offsets = own.node_offsets;
      header_.node_counts = own.node_counts;
      header_.blind_offset = header_.bytes = own.tree_end();
      return;
    }
    const nvdb::RootLayout root = nvdb::tree_layout(own.type).value().root;
    const std::span background{source.get() + own.first_node(nvdb::root) + root.background,
                               root.value_bytes};
    if (std::ranges::count(background, std::byte{0}) == std::ssize(background)) return;
    nvdb::refuse("its background is not 0, and would be lost: only a ", name_of(header_.type),
                 " grid without active tiles keeps it. To drop it, store the features with "
                 "dilate(0) of the grids");
  }

  void add_blind_data(DType dtype) {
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
    if (const std::string& name = given_.info.name; name.size() >= header_.name.size()) {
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

  [[nodiscard]] bool is_tensor() const { return header_.type == GridType::on_index; }
  [[nodiscard]] std::uint64_t entry_at(std::size_t index) const {
    return header_.blind_offset + index * sizeof(nvdb::BlindEntry);
  }

  const nvdb::GridFacts& given_;
  const nvdb::GridFacts& plain_;
  nvdb::Header header_;
  std::shared_ptr<std::byte> kept_tree_;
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
    nvdb::naming(
        [&] { holders.emplace_back(batch_of(grids), source, i, rows.dtype(), cols, row_axes); },
        "grid ", i);
    bytes += layout.emplace_back(holders.back().place_at(bytes)).bytes;
  }

  const Stream host = Stream::per_thread_default(Device::cpu());
  const ViewState memory = allocate_bytes(host, bytes, nullptr);
  {
    const auto scope = open_access(memory, host, true);
    auto* target = static_cast<std::byte*>(memory.data);
    std::fill_n(target, bytes, std::byte{0});
    const auto* next = static_cast<const std::byte*>(Internals::state(ConstView{rows}).data);
    for (std::size_t i = 0; i < grids.size(); ++i) {
      holders[i].write(target + layout[i].offset, source, i, next);
      next += holders[i].all_row_bytes();
    }
  }
  return GridStorage::adopt(host, Internals::make<ConstView>(memory), layout);
}

}  // namespace qferry
