// What the operations on grids hand to their kernels.
#pragma once

#include <memory>
#include <vector>

#include "core/hal/index_grid.hpp"
#include "core/runtime/operation.hpp"
#include "qferry/jagged.hpp"

namespace qferry::detail {

/// Memory without gaps.
template <class T>
[[nodiscard]] hal::Span<T> span_of(const ViewState& view) {
  return {static_cast<T*>(view.data), dense_bytes(view.shape, view.dtype) / sizeof(T)};
}

/// One row, which keeps the values alive.
template <class T>
[[nodiscard]] ConstView owning_view(std::vector<T> values) {
  const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
  return host_view(std::span{*kept}).owned_by(kept);
}

template <class T>
[[nodiscard]] hal::Span<const T> upload(Operation& op, std::vector<T> values) {
  return span_of<const T>(op.read(owning_view(std::move(values)), "tables"));
}

template <class T>
[[nodiscard]] hal::Span<T> scratch(Operation& op, std::size_t count) {
  return span_of<T>(op.scratch({static_cast<std::int64_t>(count), sizeof(T)}, DType::uint8));
}

/// A single row as a column, and any other view as it is.
[[nodiscard]] ConstView as_column(const ConstView& values);

// These throw InvalidArgument. `role` is a plural noun, as in Operation.

/// Kernels number the rows of a batch with 32 bits.
void require_voxel_count(std::uint64_t voxels);
/// Gives the number of grids.
std::size_t check_offsets(const Jagged& places, std::string_view role);
void require_integers(const ConstView& voxels);
/// Rows of x, y and z.
[[nodiscard]] Operand read_triples(Operation& op, const ConstView& places, std::string_view role);
/// The same, for each of so many grids.
[[nodiscard]] Operand read_jagged(Operation& op, const Jagged& places, std::size_t grids,
                                  std::string_view role);
[[nodiscard]] hal::Places read_places(Operation& op, const Jagged& places, std::size_t grids,
                                      std::string_view role);
/// Real numbers, with one row for each of `rows` `things`.
[[nodiscard]] Operand read_rows(Operation& op, const ConstView& values, std::string_view role,
                                std::int64_t rows, std::string_view thing);

/// For rows on the device.
[[nodiscard]] hal::Places places_of(Operation& op, const Operand& rows,
                                    const std::vector<std::int64_t>& offsets);

/// What arithmetic on values of this type works in.
[[nodiscard]] DType working_type(DType dtype);
/// The values themselves if they have that type, and else a copy.
[[nodiscard]] Operand converted(Operation& op, const Operand& values, DType real);
/// A new result, as hal::TakeRows describes.
[[nodiscard]] Operand take_rows(Operation& op, const ViewState& source, const Operand& indices,
                                std::int64_t shift);

}  // namespace qferry::detail
