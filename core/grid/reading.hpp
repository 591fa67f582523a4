#pragma once

#include <functional>

#include "core/grid/topology.hpp"

namespace qferry::detail {

/// One grid whose own values an operation reads. Each call gives a new result of that operation.
class Reading {
 public:
  /// Throws InvalidArgument for a type that has none.
  Reading(Operation& op, const GridBatch& batch, std::size_t index);

  [[nodiscard]] hal::GridRef tree() const { return batch_.ref(grid_); }

  /// Of `rows` values, which `fill(values)` takes from the tree.
  [[nodiscard]] Operand read(std::int64_t rows,
                             const std::function<void(const Operand&)>& fill) const;
  [[nodiscard]] Operand look_up(const Operand& voxels) const;
  /// Throws InvalidArgument if the values cannot be interpolated.
  [[nodiscard]] Operand sample(const Operand& points, Interpolation mode,
                               hal::StatusWord status) const;
  /// A row for each of the grid's rows in `batch`. Throws InvalidArgument if it holds none.
  [[nodiscard]] Operand features(const GridOperand& batch) const;

 private:
  [[nodiscard]] const nvdb::GridFacts& facts() const { return *grid_.facts; }
  [[nodiscard]] Operand channel() const;
  /// The channel's rows before the first voxel's.
  [[nodiscard]] std::int32_t skipped_rows() const;
  /// Of this grid alone, with the channel's rows.
  [[nodiscard]] hal::GridTable table() const;

  Operation& op_;
  const GridBatch& batch_;
  std::size_t index_;
  const StoredGrid& grid_;
};

}  // namespace qferry::detail
