// One row's work in each of the kernels that read a grid's values.
#pragma once

#include <cmath>

#include "backends/common/grid/tree.hpp"

namespace qferry::hal {

template <class Real>
QFERRY_KERNEL_INLINE void read_place(const Matrix& places, std::int64_t row, Real (&place)[3]) {
  visit_scalars(places.dtype, places.data, [&](const auto* data) {
    data += row * places.row_stride;
    place[0] = static_cast<Real>(data[0]);
    place[1] = static_cast<Real>(data[places.col_stride]);
    place[2] = static_cast<Real>(data[2 * places.col_stride]);
  });
}

/// Whether the voxel below `place` has 32-bit coordinates. False for NaN.
template <class Real>
QFERRY_KERNEL_INLINE bool is_addressable(const Real (&place)[3]) {
  constexpr Real limit = 0x1p31;
  bool within = true;
  for (const Real coordinate : place) within &= coordinate >= -limit && coordinate < limit;
  return within;
}

template <class Real>
QFERRY_KERNEL_INLINE Voxel voxel_at(const Real (&whole)[3]) {
  return {static_cast<std::uint32_t>(static_cast<std::int32_t>(whole[0])),
          static_cast<std::uint32_t>(static_cast<std::int32_t>(whole[1])),
          static_cast<std::uint32_t>(static_cast<std::int32_t>(whole[2]))};
}

template <class T>
QFERRY_KERNEL_INLINE void store_value(const Matrix& values, std::int64_t row,
                                      typename T::Value value) {
  static_cast<typename T::Value*>(values.data)[row] = value;
}

template <class T>
QFERRY_KERNEL_INLINE void look_up_row(const LookUpVoxels& args, std::int64_t row) {
  const T tree{args.grid};
  double place[3] = {};
  read_place(args.places, row, place);
  if (is_addressable(place))
    return store_value<T>(args.values, row, tree.value_at(voxel_at(place)));
  typename T::Value value = tree.value_of(tree.outside(), {});
  if (std::is_floating_point_v<typename T::Scalar> && std::isnan(place[0])) {
    for (auto& channel : value.channel) channel = not_a_number<typename T::Scalar>;
  }
  store_value<T>(args.values, row, value);
}

/// The leaves that one line of the box along z passes through, at most.
constexpr std::int64_t runs_per_line(const ExportDense& args) {
  return ((args.min[2] & 7) + args.extent[2] + 7) / 8;
}

/// A run is the part of such a line within one leaf.
template <class T>
QFERRY_KERNEL_INLINE void export_run(const ExportDense& args, std::int64_t runs, std::int64_t run) {
  const T tree{args.grid};
  const std::int64_t line = run / runs;
  const std::int64_t first = run % runs * 8 - (args.min[2] & 7);
  Voxel voxel{static_cast<std::uint32_t>(args.min[0] + line / args.extent[1]),
              static_cast<std::uint32_t>(args.min[1] + line % args.extent[1]),
              static_cast<std::uint32_t>(args.min[2] + first)};
  const auto leaf = tree.leaf_at(voxel);
  for (std::int64_t z = first; z < first + 8; ++z, ++voxel.z) {
    if (z < 0 || z >= args.extent[2]) continue;
    store_value<T>(args.values, line * args.extent[2] + z, tree.value_of(leaf, voxel));
  }
}

/// Corner 4 dx + 2 dy + dz of the cell that starts at `voxel`.
QFERRY_KERNEL_INLINE Voxel corner_of(Voxel voxel, int corner) {
  return {voxel.x + (corner >> 2 & 1), voxel.y + (corner >> 1 & 1), voxel.z + (corner & 1)};
}

/// Gives each corner the node of 2^Bits voxels a side that it lies in. `find(corner)` is called
/// only for the first corner in each node, which for most cells is once.
template <int Bits, class Place, class Find>
QFERRY_KERNEL_INLINE void find_nodes(Voxel voxel, Place (&nodes)[8], Find find) {
  constexpr std::uint32_t last = (1U << Bits) - 1;
  const bool same_x = (voxel.x & last) != last;
  const bool same_y = (voxel.y & last) != last;
  const bool same_z = (voxel.z & last) != last;
  QFERRY_UNROLL
  for (int corner = 0; corner < 8; ++corner) {
    nodes[corner] = (corner & 1) != 0 && same_z   ? nodes[corner & ~1]
                    : (corner & 2) != 0 && same_y ? nodes[corner & ~2]
                    : (corner & 4) != 0 && same_x ? nodes[corner & ~4]
                                                  : find(corner);
  }
}

template <class T>
QFERRY_KERNEL_INLINE void read_corners(const T& tree, Voxel voxel, typename T::Value (&values)[8]) {
  typename T::Place nodes[8];
  find_nodes<T::lower_bits>(voxel, nodes,
                            [&](int corner) { return tree.lower_of(corner_of(voxel, corner)); });
  find_nodes<T::leaf_bits>(voxel, nodes, [&](int corner) {
    return tree.leaf_of(nodes[corner], corner_of(voxel, corner));
  });
  QFERRY_UNROLL
  for (int corner = 0; corner < 8; ++corner) {
    values[corner] = tree.value_of(nodes[corner], corner_of(voxel, corner));
  }
}

/// Between the corners of the cell that starts at `whole`, which it overwrites.
template <class T, class Real>
QFERRY_KERNEL_INLINE typename T::Value interpolate(typename T::Value (&values)[8],
                                                   const Real (&place)[3], const Real (&whole)[3]) {
  using Scalar = typename T::Scalar;
  QFERRY_UNROLL
  for (int axis = 2; axis >= 0; --axis) {
    const auto weight = static_cast<Scalar>(place[axis] - whole[axis]);
    QFERRY_UNROLL
    for (int i = 0; i < (T::channels << axis); ++i) {
      const int pair = i / T::channels;
      const Scalar low = values[2 * pair].channel[i % T::channels];
      const Scalar high = values[2 * pair + 1].channel[i % T::channels];
      values[pair].channel[i % T::channels] = low + weight * (high - low);
    }
  }
  return values[0];
}

template <class Real>
QFERRY_KERNEL_INLINE void to_voxels(const nvdb::Map<Real>& map, const Real (&point)[3],
                                    Real (&place)[3]) {
  const Real x = point[0] - map.origin[0];
  const Real y = point[1] - map.origin[1];
  const Real z = point[2] - map.origin[2];
  QFERRY_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const Real* inverse = map.inverse + 3 * axis;
    place[axis] = x * inverse[0] + y * inverse[1] + z * inverse[2];
  }
}

/// `Real` is the precision of the map from the world to voxels. `report(fault)` is for a bad point.
template <class T, class Real, class Report>
QFERRY_KERNEL_INLINE void sample_row(const LookUpVoxels& args, const nvdb::Map<Real>& map,
                                     std::int64_t row, Report report) {
  const T tree{args.grid};
  Real point[3] = {};
  Real place[3];
  read_place(args.places, row, point);
  to_voxels(map, point, place);
  if (is_addressable(place)) {
    const Real whole[3] = {std::floor(place[0]), std::floor(place[1]), std::floor(place[2])};
    typename T::Value corners[8];
    read_corners(tree, voxel_at(whole), corners);
    return store_value<T>(args.values, row, interpolate<T>(corners, place, whole));
  }

  typename T::Value value = tree.value_of(tree.outside(), {});
  for (const Real coordinate : point) {
    if (std::isfinite(coordinate)) continue;
    report(fault_of(coordinate));
    for (auto& channel : value.channel) channel = not_a_number<typename T::Scalar>;
  }
  store_value<T>(args.values, row, value);
}

/// Calls `visit` with the std::type_identity of the Tree, and with the map to use: the float one
/// only where neither the points nor the values have more precision.
template <class Visit>
void visit_sampler(const SampleGrid& args, Visit&& visit) {
  visit_tree(args.grid.type, [&]<class T>(std::type_identity<T> tree) {
    if constexpr (std::is_same_v<typename T::Scalar, float>) {
      if (args.places.dtype == DType::float32) return visit(tree, args.float_map);
    }
    if constexpr (std::is_floating_point_v<typename T::Scalar>) visit(tree, args.double_map);
  });
}

}  // namespace qferry::hal
