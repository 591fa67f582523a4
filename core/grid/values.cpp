// Lookup, sampling and dense export.
#include <algorithm>

#include "core/base/dtype.hpp"
#include "core/grid/batch.hpp"
#include "core/hal/grid.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/operand.hpp"
#include "core/runtime/operation.hpp"
#include "core/runtime/trace.hpp"
#include "core/runtime/transfer.hpp"
#include "core/runtime/validate.hpp"

namespace qferry {
namespace detail {
namespace {

using nvdb::refuse;

/// One grid, and a call's work on it.
class Reading {
 public:
  Reading(const Stream& stream, const GridBatch& batch, std::size_t index)
      : stream_{stream}, batch_{batch}, grid_{batch.at(index)} {
    require_on(stream, batch);
    switch (facts().info.type) {
      case GridType::float32:
      case GridType::vec3f: dtype_ = DType::float32; break;
      case GridType::float64: dtype_ = DType::float64; break;
      case GridType::int32: dtype_ = DType::int32; break;
      default:
        refuse("grid ", index, " holds ", name_of(facts().info.type),
               ", and values are read only from float, double, Vec3f and int32 grids");
    }
  }

  [[nodiscard]] const nvdb::GridFacts& facts() const { return *grid_.facts; }
  [[nodiscard]] hal::GridRef ref() const {
    return {batch_.data(grid_), grid_.bytes, facts().header.first_node(nvdb::root),
            facts().root_tiles, facts().info.type};
  }

  /// Rows of three real numbers, where the stream's kernels can read them.
  [[nodiscard]] ViewState take_places(const ConstView& places, std::string_view role) const {
    const ViewState& view = Internals::state(places);
    if (view.shape.cols != 3 || is_complex(view.dtype)) {
      refuse("the ", role, " are rows of x, y and z, not ", describe(view.shape, view.dtype));
    }
    check_for_kernel(view, stream_, role);
    return brought_in_reach(stream_, view);
  }

  /// `launch(kernels, stream, values, status)` queues the kernel. Only points can be bad.
  template <class Launch>
  [[nodiscard]] Array run(std::int64_t rows, const ViewState* places, Launch launch) const {
    const Array result{stream_, {rows, facts().info.type == GridType::vec3f ? 3 : 1}, dtype_};
    const ViewState& values = Internals::state(result);
    Operation operation{stream_};
    operation.read_in_place(batch_.memory);
    if (places != nullptr) operation.read_in_place(*places);
    operation.write_in_place(values);
    if (rows > 0) {
      launch(backend_of(stream_.device()).grid_kernels(), backend_of(stream_),
             matrix_of(values, 0, rows), operation.status());
    }
    operation.finish();
    return result;
  }

 private:
  const Stream& stream_;
  const GridBatch& batch_;
  const StoredGrid& grid_;
  DType dtype_;
};

}  // namespace
}  // namespace detail

using detail::Reading;

Array GridStorage::lookup(const Stream& stream, std::size_t index, const ConstView& voxels) const {
  const detail::Trace trace{"qferry::lookup"};
  const Reading reading{stream, *state_, index};
  if (!detail::is_integer(voxels.dtype())) {
    nvdb::refuse("voxels are integers, not ", name_of(voxels.dtype()), "; sample() takes points");
  }
  const detail::ViewState places = reading.take_places(voxels, "voxels");
  return reading.run(places.shape.rows, &places, [&](auto& kernels, auto& on, auto values, auto) {
    kernels.lookup(on, {reading.ref(), detail::matrix_of(places, 0, values.rows), values});
  });
}

Array GridStorage::sample(const Stream& stream, std::size_t index, const ConstView& points) const {
  const detail::Trace trace{"qferry::sample"};
  const Reading reading{stream, *state_, index};
  const nvdb::Header& header = reading.facts().header;
  if (header.type == GridType::int32) {
    nvdb::refuse("grid ", index, " holds int32, which cannot be interpolated, only looked up");
  }
  const detail::ViewState places = reading.take_places(points, "points");
  return reading.run(
      places.shape.rows, &places, [&](auto& kernels, auto& on, auto values, auto status) {
        kernels.sample(on, {{reading.ref(), detail::matrix_of(places, 0, values.rows), values},
                            header.float_map,
                            header.double_map,
                            status});
      });
}

Array GridStorage::to_dense(const Stream& stream, std::size_t index,
                            std::optional<VoxelBox> box) const {
  const detail::Trace trace{"qferry::to_dense"};
  const Reading reading{stream, *state_, index};
  const auto [min, max] = box.value_or(reading.facts().info.box);
  hal::DenseArgs args{reading.ref(), {min[0], min[1], min[2]}, {}, {}};
  for (int axis = 0; axis < 3; ++axis) {
    args.extent[axis] = std::max<std::int64_t>(0, std::int64_t{max.at(axis)} - min.at(axis) + 1);
  }
  const auto [x, y, z] = args.extent;
  std::int64_t voxels = std::min({x, y, z});
  if (voxels > 0 &&
      (__builtin_mul_overflow(x, y, &voxels) || __builtin_mul_overflow(voxels, z, &voxels))) {
    nvdb::refuse("a box of ", x, " x ", y, " x ", z, " voxels is too large for any memory");
  }
  if (voxels == 0 && !box && reading.facts().info.active_voxels > 0) {
    nvdb::refuse("grid ", index, " was built without a bounding box; pass one");
  }
  return reading.run(voxels, nullptr, [&](auto& kernels, auto& on, auto values, auto) {
    args.values = values;
    kernels.to_dense(on, args);
  });
}

}  // namespace qferry
