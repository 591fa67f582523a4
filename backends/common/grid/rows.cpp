// Between voxels and rows, and from rows to other rows.
#include "backends/common/grid/rows.hpp"

#include "backends/common/each_item.hpp"
#include "backends/common/samples.hpp"

namespace qferry::hal {
namespace {

struct ListWord {
  ListVoxels args;

  [[nodiscard]] std::int64_t count() const { return 8 * args.leaves; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t number = args.first_leaf + item / 8;
    const IndexGrid& grid = args.table.grids[grid_of_leaf(args.table, number)];
    for_each_voxel(grid, grid.leaves[number - grid.first_leaf], static_cast<int>(item % 8),
                   [&](Voxel voxel, int, std::int64_t row, bool is_own) {
                     if (row >= 0 && is_own)
                       static_cast<Voxel*>(args.voxels.data)[row - args.first_row] = voxel;
                   });
  }
};

struct ClearVoxel {
  ClearVoxels args;

  [[nodiscard]] std::int64_t count() const { return 3 * args.voxels.rows; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    static_cast<std::int32_t*>(args.voxels.data)[item] = no_voxel;
  }
};

struct FindRow {
  FindRows args;

  [[nodiscard]] std::int64_t count() const { return args.rows.rows * args.rows.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t row = item / args.rows.cols;
    static_cast<std::int64_t*>(args.rows.data)[item] =
        find(row, static_cast<std::uint32_t>(item - row * args.rows.cols));
  }

  [[nodiscard]] QFERRY_KERNEL_INLINE std::int64_t find(std::int64_t row, std::uint32_t col) const {
    double place[3] = {};
    read_place(args.voxels.rows, row, place);
    if (!is_addressable(place)) return -1;
    QFERRY_UNROLL
    for (int axis = 2; axis >= 0; --axis) {
      const AxisRule rule = args.rules[axis];
      place[axis] = static_cast<double>(
          first_reached(rule, static_cast<std::int64_t>(place[axis])) + col % rule.count);
      col /= rule.count;
    }
    if (!is_addressable(place)) return -1;
    const IndexGrid& grid = args.table.grids[grid_of_row(args.voxels, row)];
    return row_of_index(grid, IndexTree{grid.tree}.value_at(voxel_at(place)).channel[0]);
  }
};

struct MovePlace {
  MovePlaces args;

  [[nodiscard]] std::int64_t count() const { return args.moved.rows; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t row) const {
    visit_point(args.places.rows, row, [&](const auto& place) { move(place, row); });
  }

  template <class Real>
  QFERRY_KERNEL_INLINE void move(const Real (&place)[3], std::int64_t row) const {
    const IndexGrid& grid = args.table.grids[grid_of_row(args.places, row)];
    Real moved[3] = {not_a_number<Real>, not_a_number<Real>, not_a_number<Real>};
    if (is_finite(place, [&](Fault fault) { report(args.status, row, fault); }))
      transform(args.move == Move::to_world ? grid.to_world : grid.to_voxels, place, moved);
    for (int axis = 0; axis < 3; ++axis) {
      if (args.move == Move::to_nearest_voxel) moved[axis] = std::floor(moved[axis] + Real{0.5});
      set_value(args.moved, row, axis, 0, moved[axis]);
    }
  }
};

struct TakeValue {
  TakeRows args;

  [[nodiscard]] std::int64_t count() const { return args.result.rows * args.result.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    switch (args.result.element_bytes) {
      case 1: return take<std::uint8_t>(item);
      case 2: return take<std::uint16_t>(item);
      case 4: return take<std::uint32_t>(item);
      default: return take<std::uint64_t>(item);
    }
  }

  template <class Word>
  QFERRY_KERNEL_INLINE void take(std::int64_t item) const {
    const Region& source = args.source;
    const std::int64_t row = item / source.cols;
    // Unsigned, since a damaged file's index may be anything.
    const std::uint64_t from = static_cast<std::uint64_t>(args.indices[row]) + args.shift;
    Word value = 0;
    if (from < static_cast<std::uint64_t>(source.rows)) {
      value = *reinterpret_cast<const Word*>(source.data +
                                             static_cast<std::int64_t>(from) * source.row_step +
                                             (item - row * source.cols) * source.col_step);
    }
    reinterpret_cast<Word*>(args.result.data)[item] = value;
  }
};

struct PoolValue {
  PoolRows args;

  [[nodiscard]] std::int64_t count() const { return args.result.rows * args.result.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t row = item / args.result.cols;
    const std::int64_t col = item - row * args.result.cols;
    const auto* window = static_cast<const std::int64_t*>(args.windows.data);
    double pooled = 0;
    bool is_first = true;
    for (std::int64_t k = row * args.windows.cols; k < (row + 1) * args.windows.cols; ++k) {
      if (window[k] < 0) continue;
      const double value = value_at(args.features, window[k], col);
      if (!args.takes_maximum) {
        pooled += value;
      } else if (is_first || value > pooled || std::isnan(value)) {
        pooled = value;
      }
      is_first = false;
    }
    set_value(args.result, row, col, 0, pooled * args.scale);
  }
};

struct WidenValue {
  WidenValues args;

  [[nodiscard]] std::int64_t count() const { return args.values.rows * args.values.cols; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t row = item / args.values.cols;
    const std::int64_t col = item - row * args.values.cols;
    const double value = value_at(args.values, row, col);
    if (args.widened.dtype != DType::int64) return set_value(args.widened, row, col, 0, value);
    static_cast<std::int64_t*>(args.widened.data)[scalar_offset(args.widened, row, col)] =
        value < 0x1p63 ? static_cast<std::int64_t>(value) : INT64_MAX;
  }
};

struct FindDenseRow {
  FindDenseRows args;

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.rows); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t row) const {
    const FindDenseRows::Volume& volume = args.volumes[grid_of_row(args.voxels, row)];
    const Voxel voxel = static_cast<const Voxel*>(args.voxels.rows.data)[row];
    args.rows[row] =
        volume.first_row + (voxel.x * volume.extent[1] + voxel.y) * volume.extent[2] + voxel.z;
  }
};

const EachItem<ListWord> list_voxels_kernel;
const EachItem<ClearVoxel> clear_voxels_kernel;
const EachItem<FindRow> find_rows_kernel;
const EachItem<MovePlace> move_places_kernel;
const EachItem<TakeValue> take_rows_kernel;
const EachItem<PoolValue> pool_rows_kernel;
const EachItem<WidenValue> widen_values_kernel;
const EachItem<FindDenseRow> find_dense_rows_kernel;

}  // namespace
}  // namespace qferry::hal
