// Lookup, sampling and dense export.
#include <algorithm>

#include "core/base/dtype.hpp"
#include "core/grid/batch.hpp"
#include "core/hal/grid.hpp"
#include "core/runtime/operation.hpp"

namespace qferry {
namespace detail {
namespace {

using nvdb::refuse;

/// One grid, and an operation that reads it.
class Reading {
 public:
  Reading(const Stream& stream, const char* name, const GridBatch& batch, std::size_t index)
      : op{stream, name}, batch_{batch}, grid_{batch.at(index)} {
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
    op.read_in_place(batch.memory);
  }

  [[nodiscard]] const nvdb::GridFacts& facts() const { return *grid_.facts; }
  [[nodiscard]] hal::GridRef ref() const {
    return {batch_.data(grid_), grid_.bytes, facts().header.first_node(nvdb::root),
            facts().root_tiles, facts().info.type};
  }

  [[nodiscard]] Operand read_places(const ConstView& places, std::string_view role) {
    if (places.shape().cols != 3 || is_complex(places.dtype())) {
      refuse("the ", role, " are rows of x, y and z, not ",
             describe(places.shape(), places.dtype()));
    }
    return op.read(places, role);
  }

  [[nodiscard]] Operand new_values(std::int64_t rows) {
    return op.result({rows, facts().info.type == GridType::vec3f ? 3 : 1}, dtype_);
  }

  Operation op;

 private:
  const GridBatch& batch_;
  const StoredGrid& grid_;
  DType dtype_;
};

}  // namespace
}  // namespace detail

using detail::Reading;

Array GridStorage::lookup(const Stream& stream, std::size_t index, const ConstView& voxels) const {
  Reading reading{stream, "qferry::lookup", *state_, index};
  if (!detail::is_integer(voxels.dtype())) {
    nvdb::refuse("voxels are integers, not ", name_of(voxels.dtype()), "; sample() takes points");
  }
  const detail::Operand places = reading.read_places(voxels, "voxels");
  const detail::Operand values = reading.new_values(places.shape.rows);
  if (places.shape.rows > 0) reading.op.launch(hal::LookUpVoxels{reading.ref(), places, values});
  return reading.op.finish(values);
}

Array GridStorage::sample(const Stream& stream, std::size_t index, const ConstView& points) const {
  Reading reading{stream, "qferry::sample", *state_, index};
  const nvdb::Header& header = reading.facts().header;
  if (header.type == GridType::int32) {
    nvdb::refuse("grid ", index, " holds int32, which cannot be interpolated, only looked up");
  }
  const detail::Operand places = reading.read_places(points, "points");
  const detail::Operand values = reading.new_values(places.shape.rows);
  if (places.shape.rows > 0) {
    reading.op.launch(hal::SampleGrid{
        {reading.ref(), places, values}, header.float_map, header.double_map, reading.op.status()});
  }
  return reading.op.finish(values);
}

Array GridStorage::to_dense(const Stream& stream, std::size_t index,
                            std::optional<VoxelBox> box) const {
  Reading reading{stream, "qferry::to_dense", *state_, index};
  const auto [min, max] = box.value_or(reading.facts().info.box);
  hal::ExportDense args{reading.ref(), {min[0], min[1], min[2]}, {}, {}};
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
  const detail::Operand values = reading.new_values(voxels);
  args.values = values;
  if (voxels > 0) reading.op.launch(args);
  return reading.op.finish(values);
}

}  // namespace qferry
