// Features at points, in two steps: one thread walks the tree for each point, and then neighbouring
// threads read neighbouring channels.
#include "backends/common/each_item.hpp"
#include "backends/common/grid/cell.hpp"
#include "backends/common/grid/rows.hpp"
#include "backends/common/samples.hpp"

namespace qferry::hal {
namespace {

template <class Real>
struct FindCell {
  FindCells<Real> args;

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.cells); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t row) const {
    const IndexGrid& grid = args.table.grids[grid_of_row(args.points, row)];
    Cell<Real> cell{};
    Voxel first{};
    bool is_inside = false;
    visit_point(args.points.rows, row, [&](const auto& point) {
      is_inside = locate(grid, point, row, first, cell.fraction);
    });

    const IndexTree tree{grid.tree};
    IndexTree::Value indices[8] = {};
    if (is_inside && args.is_nearest) indices[0] = tree.value_at(first);
    if (is_inside && !args.is_nearest) read_corners(tree, first, indices);
    QFERRY_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      const std::int64_t found = row_of_index(grid, indices[corner].channel[0]);
      const std::int32_t absent = corner == 0 || !args.is_nearest ? args.absent : -1;
      cell.rows[corner] = found >= 0 ? static_cast<std::int32_t>(found) : absent;
    }
    args.cells[row] = cell;
  }

  /// False if there can be no voxel there.
  template <class Place>
  QFERRY_KERNEL_INLINE bool locate(const IndexGrid& grid, const Place (&point)[3], std::int64_t row,
                                   Voxel& first, Real (&fraction)[3]) const {
    if (!is_finite(point, [&](Fault fault) { report(args.status, row, fault); })) {
      for (Real& part : fraction) part = not_a_number<Real>;
      return false;
    }
    Place place[3];
    Place whole[3];
    transform(grid.to_voxels, point, place);
    for (int axis = 0; axis < 3; ++axis)
      whole[axis] = std::floor(place[axis] + (args.is_nearest ? Place{0.5} : 0));
    if (!is_addressable(whole)) return false;
    first = voxel_at(whole);
    for (int axis = 0; axis < 3; ++axis)
      fraction[axis] = args.is_nearest ? 0 : static_cast<Real>(place[axis] - whole[axis]);
    return true;
  }
};

/// The channels that one load reads.
template <class Real, int Size>
struct alignas(Size * sizeof(Real)) Channels {
  Real value[Size];
};

template <class Real>
constexpr int widest = 16 / sizeof(Real);

template <class Real>
bool has_wide_rows(const Matrix& matrix) {
  return reinterpret_cast<std::uintptr_t>(matrix.data) % 16 == 0 && matrix.col_stride == 1 &&
         matrix.cols % widest<Real> == 0 && matrix.row_stride % widest<Real> == 0;
}

template <int Size, class Real>
QFERRY_KERNEL_INLINE Channels<Real, Size> load(const Matrix& matrix, std::int64_t row,
                                               std::int64_t col) {
  return *reinterpret_cast<const Channels<Real, Size>*>(row_in<Real>(matrix, row) +
                                                        col * matrix.col_stride);
}

template <class Real>
struct BlendRow {
  BlendRows<Real> args;
  bool is_wide = has_wide_rows<Real>(args.features) && has_wide_rows<Real>(args.values);
  /// The threads that share a point.
  std::int64_t lanes = runs_on_gpu ? args.values.cols / (is_wide ? widest<Real> : 1) : 1;

  [[nodiscard]] std::int64_t count() const { return args.values.rows * lanes; }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t item) const {
    const std::int64_t row = runs_on_gpu ? item / lanes : item;
#if !defined(__CUDACC__) && !defined(__HIP__)
    prefetch_rows(args.cells, row, args.features, 0, args.features.rows);
#endif
    if (is_wide) return blend<widest<Real>>(row, item - row * lanes);
    blend<1>(row, item - row * lanes);
  }

  template <int Size>
  QFERRY_KERNEL_INLINE void blend(std::int64_t row, std::int64_t lane) const {
    const Cell<Real> cell = args.cells[row];
    Real* values = static_cast<Real*>(args.values.data) + row * args.values.cols;
    for (std::int64_t col = lane * Size; col < args.values.cols; col += lanes * Size) {
      Channels<Real, Size> corners[8] = {};
      QFERRY_UNROLL
      for (int corner = 0; corner < 8; ++corner) {
        if (cell.rows[corner] >= 0)
          corners[corner] = load<Size, Real>(args.features, cell.rows[corner], col);
      }
      Channels<Real, Size> sum{};
      QFERRY_UNROLL
      for (int corner = 0; corner < 8; ++corner) {
        const Real weight = weight_of(cell, corner);
        QFERRY_UNROLL
        for (int k = 0; k < Size; ++k) sum.value[k] += weight * corners[corner].value[k];
      }
      *reinterpret_cast<Channels<Real, Size>*>(values + col) = sum;
    }
  }
};

template <class Real>
struct PointGradient {
  PointGradients<Real> args;
  bool is_wide = has_wide_rows<Real>(args.features) && has_wide_rows<Real>(args.cotangents);

  [[nodiscard]] std::int64_t count() const { return std::ssize(args.cells); }
  QFERRY_KERNEL_INLINE void operator()(std::int64_t row) const {
    const Cell<Real> cell = args.cells[row];
    Real overlaps[8] = {};
    if (is_wide) {
      add_overlaps<widest<Real>>(cell, row, overlaps);
    } else {
      add_overlaps<1>(cell, row, overlaps);
    }

    Real in_voxels[3] = {};
    QFERRY_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      QFERRY_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        const Real across =
            share_of(cell, corner, (axis + 1) % 3) * share_of(cell, corner, (axis + 2) % 3);
        in_voxels[axis] += ((corner >> (2 - axis) & 1) != 0 ? across : -across) * overlaps[corner];
      }
    }
    const double* map = args.table.grids[grid_of_row(args.points, row)].to_voxels.matrix;
    for (int axis = 0; axis < 3; ++axis) {
      set_value(
          args.gradients, row, axis, 0,
          map[axis] * in_voxels[0] + map[3 + axis] * in_voxels[1] + map[6 + axis] * in_voxels[2]);
    }
  }

  /// Of the point's cotangents with each corner's features.
  template <int Size>
  QFERRY_KERNEL_INLINE void add_overlaps(const Cell<Real>& cell, std::int64_t row,
                                         Real (&overlaps)[8]) const {
    for (std::int64_t col = 0; col < args.features.cols; col += Size) {
      const auto cotangents = load<Size, Real>(args.cotangents, row, col);
      QFERRY_UNROLL
      for (int corner = 0; corner < 8; ++corner) {
        if (cell.rows[corner] < 0) continue;
        const auto features = load<Size, Real>(args.features, cell.rows[corner], col);
        QFERRY_UNROLL
        for (int k = 0; k < Size; ++k) overlaps[corner] += cotangents.value[k] * features.value[k];
      }
    }
  }
};

const EachItem<FindCell<float>> find_float_cells_kernel;
const EachItem<FindCell<double>> find_double_cells_kernel;
const EachItem<BlendRow<float>> blend_floats_kernel;
const EachItem<BlendRow<double>> blend_doubles_kernel;
const EachItem<PointGradient<float>> float_point_gradients_kernel;
const EachItem<PointGradient<double>> double_point_gradients_kernel;

}  // namespace
}  // namespace qferry::hal
