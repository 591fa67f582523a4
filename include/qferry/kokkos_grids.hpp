// The calls of <qferry/grid_build.hpp> and <qferry/grid_features.hpp> on Kokkos Views, ordered as
// qferry::kokkos::encode is. Link qferry::kokkos.
//
// A View has rank 2 and any layout, or rank 1 for a column; one of qferry's arrays serves too.
// `offsets` are as in qferry::Jagged, and are not needed for one grid. Grids and arrays keep
// `space`, and so must be gone before Kokkos::finalize(). access() gives them to your kernels.
#pragma once

#include "qferry/kokkos.hpp"

namespace qferry::kokkos {

using Offsets = std::vector<std::int64_t>;

namespace detail {

template <class Space, class Rows>
ConstView rows_of(const Stream& stream, const Rows& rows) {
  if constexpr (Kokkos::is_view<Rows>::value) {
    static_assert(Rows::rank == 1 || Rows::rank == 2, "qferry: a View of rows has rank 1 or 2");
    return first_matrix<ConstView, Space>(stream, rows);
  } else {
    return view_of<ConstView, Space>(stream, rows);
  }
}

template <class Space, class Places>
Jagged jagged_of(const Stream& stream, const Places& places, const Offsets& offsets) {
  const ConstView rows = view_of<ConstView, Space>(stream, places);
  return offsets.empty() ? Jagged{rows} : Jagged{rows, offsets};
}

}  // namespace detail

/// The grids' pointers, good for kernels given to one instance while this object lives.
template <class Space>
class GridsAccess : public GridAccess {
 public:
  GridsAccess(const Space& space, const GridStorage& grids)
      : GridAccess{grids, stream_of(space)}, space_{space} {}
  GridsAccess(const GridsAccess&) = delete;
  GridsAccess& operator=(const GridsAccess&) = delete;
  ~GridsAccess() {
    if constexpr (detail::runs_on_host<Space>) space_.fence("qferry: after using grids");
  }

 private:
  Space space_;
};

/// Pass it to qferry::nanovdb_grid. Throws InvalidArgument for grids of another device.
template <class Space>
[[nodiscard]] GridsAccess<Space> access(const Space& space, const GridStorage& grids) {
  return {space, grids};
}

namespace grid {

using qferry::grid::Frames;
using qferry::grid::PerAxis;
using qferry::grid::Pooling;

template <class Space, class Points>
[[nodiscard]] GridStorage from_points(const Space& space, const Points& points,
                                      const Frames& frames, const Offsets& offsets = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::from_points(stream, detail::jagged_of<Space>(stream, points, offsets),
                                     frames);
  });
}

template <class Space, class Voxels>
[[nodiscard]] GridStorage from_voxels(const Space& space, const Voxels& voxels,
                                      const Frames& frames = {qferry::grid::Frame{}},
                                      const Offsets& offsets = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::from_voxels(stream, detail::jagged_of<Space>(stream, voxels, offsets),
                                     frames);
  });
}

template <class Space, class Volumes>
[[nodiscard]] qferry::grid::Featured from_dense(
    const Space& space, const Volumes& volumes,
    const std::vector<std::array<std::int64_t, 3>>& extents,
    const Frames& frames = {qferry::grid::Frame{}}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::from_dense(stream, detail::rows_of<Space>(stream, volumes), extents,
                                    frames);
  });
}

template <class Space, class Mask>
[[nodiscard]] GridStorage prune(const Space& space, const GridStorage& grids, const Mask& mask) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::prune(stream, grids, detail::rows_of<Space>(stream, mask));
  });
}

template <class Space, class Voxels>
[[nodiscard]] Array index(const Space& space, const GridStorage& grids, const Voxels& voxels,
                          const Offsets& offsets = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::index(stream, grids, detail::jagged_of<Space>(stream, voxels, offsets));
  });
}

template <class Space, class Points>
[[nodiscard]] Array world_to_voxel(const Space& space, const GridStorage& grids,
                                   const Points& points, const Offsets& offsets = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::world_to_voxel(stream, grids,
                                        detail::jagged_of<Space>(stream, points, offsets));
  });
}

template <class Space, class Voxels>
[[nodiscard]] Array voxel_to_world(const Space& space, const GridStorage& grids,
                                   const Voxels& voxels, const Offsets& offsets = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::voxel_to_world(stream, grids,
                                        detail::jagged_of<Space>(stream, voxels, offsets));
  });
}

template <class Space, class Points, class Features>
[[nodiscard]] Array sample(const Space& space, const GridStorage& grids, const Points& points,
                           const Features& features, const Offsets& offsets = {},
                           Interpolation mode = Interpolation::trilinear) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::sample(stream, grids, detail::jagged_of<Space>(stream, points, offsets),
                                detail::rows_of<Space>(stream, features), mode);
  });
}

/// Of the grids' own values.
template <class Space, class Voxels>
[[nodiscard]] Array lookup(const Space& space, const GridStorage& grids, const Voxels& voxels,
                           const Offsets& offsets = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::lookup(stream, grids, detail::jagged_of<Space>(stream, voxels, offsets));
  });
}

template <class Space, class Points>
[[nodiscard]] Array sample(const Space& space, const GridStorage& grids, const Points& points,
                           Interpolation mode = Interpolation::trilinear,
                           const Offsets& offsets = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::sample(stream, grids, detail::jagged_of<Space>(stream, points, offsets),
                                mode);
  });
}

template <class Space, class Points, class Values>
[[nodiscard]] Array splat(const Space& space, const GridStorage& grids, const Points& points,
                          const Values& values, const Offsets& offsets = {},
                          Interpolation mode = Interpolation::trilinear) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::splat(stream, grids, detail::jagged_of<Space>(stream, points, offsets),
                               detail::rows_of<Space>(stream, values), mode);
  });
}

template <class Space, class Points, class Features, class Cotangents>
[[nodiscard]] Array sample_vjp(const Space& space, const GridStorage& grids, const Points& points,
                               const Features& features, const Cotangents& cotangents,
                               const Offsets& offsets = {}) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::sample_vjp(
        stream, grids, detail::jagged_of<Space>(stream, points, offsets),
        detail::rows_of<Space>(stream, features), detail::rows_of<Space>(stream, cotangents));
  });
}

template <class Space, class Features>
[[nodiscard]] Array pool(const Space& space, const GridStorage& fine, const Features& features,
                         const GridStorage& coarse, PerAxis<int> factor,
                         Pooling pooling = Pooling::mean) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::pool(stream, fine, detail::rows_of<Space>(stream, features), coarse,
                              factor, pooling);
  });
}

template <class Space, class Features>
[[nodiscard]] Array upsample(const Space& space, const GridStorage& coarse,
                             const Features& features, const GridStorage& fine,
                             PerAxis<int> factor) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::upsample(stream, coarse, detail::rows_of<Space>(stream, features), fine,
                                  factor);
  });
}

template <class Space, class Features>
[[nodiscard]] Array to_dense(const Space& space, const GridStorage& grids, std::size_t index,
                             const Features& features, std::optional<VoxelBox> box = std::nullopt) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::to_dense(stream, grids, index, detail::rows_of<Space>(stream, features),
                                  box);
  });
}

template <class Space, class Features>
[[nodiscard]] GridStorage with_features(const Space& space, const GridStorage& grids,
                                        const Features& features) {
  return detail::in_order(space, [&](const Stream& stream) {
    return qferry::grid::with_features(stream, grids, detail::rows_of<Space>(stream, features));
  });
}

}  // namespace grid
}  // namespace qferry::kokkos
