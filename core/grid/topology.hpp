// A batch of grids of any type, as rows of features.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/grid/batch.hpp"
#include "core/grid/operands.hpp"

namespace qferry::detail {

struct Topology {
  /// Plain grids with the same voxels, unless the batch's own all are.
  std::optional<GridStorage> rebuilt;
  /// A hal::IndexGrid for each grid.
  ViewState table;
  /// The trees in that table.
  std::vector<hal::GridRef> trees;
  std::vector<std::int64_t> row_offsets{0};
  std::vector<std::int64_t> leaf_offsets{0};
  /// Whether an index grid keeps an order of its own, in which a row need not be a voxel's.
  bool has_foreign_rows = false;

  [[nodiscard]] std::int64_t rows() const { return row_offsets.back(); }
};

/// Made on the batch's own stream when it is first asked for, and kept as long as the batch is.
[[nodiscard]] const Topology& topology_of(const GridBatch& batch);
/// The batch itself, or what was rebuilt of it.
[[nodiscard]] const GridStorage& plain_grids(const GridStorage& grids);

/// A batch that an operation reads.
struct GridOperand {
  GridOperand(Operation& op, const GridStorage& grids);

  /// Fills a matrix with the voxels of the grids from `begin` up to `end`.
  void list_voxels(Operation& op, const Operand& voxels, std::size_t begin, std::size_t end) const;
  /// All of them, in scratch memory.
  [[nodiscard]] hal::Places voxels(Operation& op) const;
  [[nodiscard]] Operand read_features(Operation& op, const ConstView& features) const {
    return read_rows(op, features, "features", topology.rows(), "voxel");
  }
  [[nodiscard]] hal::Places read_places(Operation& op, const Jagged& places,
                                        std::string_view role) const {
    return detail::read_places(op, places, table.grids.size(), role);
  }

  const Topology& topology;
  hal::GridTable table;
};

}  // namespace qferry::detail
