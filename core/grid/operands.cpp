#include "core/grid/operands.hpp"

#include <algorithm>

#include "core/base/dtype.hpp"
#include "core/grid/inspect.hpp"

namespace qferry::detail {

void require_voxel_count(std::uint64_t voxels) {
  if (voxels > INT32_MAX) {
    nvdb::refuse("a batch has fewer than 2^31 voxels, and this one would have ", voxels,
                 " or more; the voxel size may be too small");
  }
}

ConstView as_column(const ConstView& values) {
  return values.shape().rows == 1 ? values.transposed() : values;
}

std::size_t check_offsets(const Jagged& places, std::string_view role) {
  const std::vector<std::int64_t>& offsets = places.offsets;
  const std::int64_t rows = places.rows.shape().rows;
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != rows ||
      !std::ranges::is_sorted(offsets)) {
    nvdb::refuse("the offsets must rise from 0 to the number of ", role, ", which is ", rows,
                 ", with one more of them than there are grids");
  }
  return offsets.size() - 1;
}

void require_integers(const ConstView& voxels) {
  if (is_integer(voxels.dtype()) || voxels.shape().rows == 0) return;
  nvdb::refuse("voxels are integers, not ", name_of(voxels.dtype()),
               "; sample() and from_points() take points");
}

Operand read_triples(Operation& op, const ConstView& places, std::string_view role) {
  if (places.shape().cols != 3 || is_complex(places.dtype())) {
    nvdb::refuse("the ", role, " are rows of x, y and z, not ",
                 describe(places.shape(), places.dtype()));
  }
  return op.read(places, role);
}

Operand read_jagged(Operation& op, const Jagged& places, std::size_t grids, std::string_view role) {
  Operand rows = read_triples(op, places.rows, role);
  if (const std::size_t given = check_offsets(places, role); given != grids) {
    nvdb::refuse("the batch has ", counted(grids, "grid"), ", but there are ", role, " for ", given,
                 "; give each grid its own");
  }
  return rows;
}

hal::Places read_places(Operation& op, const Jagged& places, std::size_t grids,
                        std::string_view role) {
  return places_of(op, read_jagged(op, places, grids, role), places.offsets);
}

hal::Places places_of(Operation& op, const Operand& rows,
                      const std::vector<std::int64_t>& offsets) {
  if (offsets.size() <= 2) return {rows, {}};
  return {rows, upload(op, std::vector(offsets.begin(), offsets.end() - 1))};
}

Operand read_rows(Operation& op, const ConstView& values, std::string_view role, std::int64_t rows,
                  std::string_view thing) {
  if (values.shape().rows != rows || is_complex(values.dtype())) {
    nvdb::refuse("the ", role, " are real numbers, with a row for each of ", counted(rows, thing),
                 ", not ", describe(values.shape(), values.dtype()));
  }
  return op.read(values, role);
}

DType working_type(DType dtype) {
  const bool is_short_float =
      dtype == DType::float32 || dtype == DType::float16 || dtype == DType::bfloat16;
  return is_short_float ? DType::float32 : DType::float64;
}

Operand converted(Operation& op, const Operand& values, DType real) {
  if (values.dtype == real) return values;
  Operand copy = op.scratch(values.shape, real);
  if (!is_empty(copy.shape)) op.launch(hal::WidenValues{values, copy});
  return copy;
}

Operand take_rows(Operation& op, const ViewState& source, const Operand& indices,
                  std::int64_t shift) {
  Operand result = op.result({indices.shape.rows, source.shape.cols}, source.dtype);
  if (is_empty(result.shape) || source.shape.rows == 0) {
    op.zero(result);
  } else {
    op.launch(hal::TakeRows{span_of<const std::int64_t>(indices), shift, region_of(source),
                            region_of(result)});
  }
  return result;
}

}  // namespace qferry::detail
