// Index grids from the voxels of others.
#include <algorithm>
#include <bit>

#include "core/base/dtype.hpp"
#include "core/grid/builder.hpp"
#include "core/grid/topology.hpp"

namespace qferry {
namespace detail {
namespace {

/// How many leaves one leaf's voxels can lead to along an axis.
std::int32_t reach_of(hal::AxisRule rule) {
  if (rule.over > 1) return std::has_single_bit(static_cast<unsigned>(rule.over)) ? 1 : 2;
  return rule.before > 0 ? 3 : rule.times;
}

void require_addressable(const GridStorage& plain, const AxisRules& rules) {
  for (std::size_t index = 0; index < plain.size(); ++index) {
    const GridInfo& info = plain.info(index);
    for (int axis = 0; axis < 3 && info.active_voxels > 0; ++axis) {
      const auto [times, over, before, count] = rules.at(axis);
      if (std::int64_t{info.box.min.at(axis)} * times - before < INT32_MIN ||
          std::int64_t{info.box.max.at(axis)} * times - before + count - 1 > INT32_MAX)
        nvdb::refuse("grid ", index, " would reach beyond 32-bit voxel coordinates");
    }
  }
}

/// Of the voxels that those of any source lead to.
GridStorage spread(const Stream& stream, const char* name,
                   std::initializer_list<const GridStorage*> sources, const AxisRules& rules) {
  const auto [x, y, z] = rules;
  std::vector<Placement> placements = placements_of(batch_of(**sources.begin()));
  for (Placement& own : placements)
    own.map = rescaled(own.map, {x.over, y.over, z.over}, {x.times, y.times, z.times});
  Builder builder{stream, name, std::move(placements)};

  hal::SpreadLeaves args{{}, {x, y, z}, {reach_of(x), reach_of(y), reach_of(z)}, {}};
  const std::int64_t each = std::int64_t{args.reach[0]} * args.reach[1] * args.reach[2];
  std::vector<GridOperand> operands;
  std::int64_t leaves = 0;
  for (const GridStorage* source : sources) {
    const Topology& topology = operands.emplace_back(builder.op, *source).topology;
    require_addressable(plain_grids(*source), rules);
    if (!topology.has_foreign_rows)
      require_voxel_count(topology.rows() * x.times * y.times * z.times);
    leaves += topology.leaf_offsets.back();
  }
  const hal::Pieces all = builder.reserve(leaves * each, true);
  std::size_t first = 0;
  for (const GridOperand& source : operands) {
    const auto count = static_cast<std::size_t>(source.topology.leaf_offsets.back() * each);
    args.table = source.table;
    args.pieces = {all.keys.subspan(first, count), all.masks.subspan(first, count)};
    if (count > 0) builder.op.launch(args);
    first += count;
  }
  return builder.finish();
}

}  // namespace
}  // namespace detail

GridStorage grid::dilate(const Stream& stream, const GridStorage& grids, int radius) {
  using namespace detail;
  require_addressable(plain_grids(grids), to_neighbors(radius));
  // A step reaches no further than the next leaves, which keeps the pieces to 27 for each.
  const auto step = [&](const GridStorage& from, int left) {
    return spread(stream, "qferry::dilate", {&from}, to_neighbors(std::min(left, 8)));
  };
  GridStorage grown = step(grids, radius);
  for (int left = radius - 8; left > 0; left -= 8) grown = step(grown, left);
  return grown;
}

GridStorage grid::coarsen(const Stream& stream, const GridStorage& grids, PerAxis<int> factor) {
  detail::require_factor(factor);
  return detail::spread(stream, "qferry::coarsen", {&grids}, detail::to_parents(factor));
}

GridStorage grid::refine(const Stream& stream, const GridStorage& grids, PerAxis<int> factor) {
  detail::require_factor(factor);
  // A leaf gives factor^3 pieces however few voxels it has, so a large factor goes in steps.
  PerAxis<int> step = factor;
  PerAxis<int> rest = 1;
  for (int axis = 0; axis < 3; ++axis) {
    for (int divisor = 2; divisor <= 8; ++divisor) {
      if (factor.at(axis) % divisor == 0) step.at(axis) = divisor;
    }
    rest.at(axis) = factor.at(axis) / step.at(axis);
  }
  const GridStorage fine =
      detail::spread(stream, "qferry::refine", {&grids}, detail::to_children(step));
  return step == factor ? fine : refine(stream, fine, rest);
}

GridStorage grid::unite(const Stream& stream, const GridStorage& first, const GridStorage& second) {
  detail::require_same_place(detail::batch_of(first), detail::batch_of(second), 1);
  return detail::spread(stream, "qferry::unite", {&first, &second}, {});
}

GridStorage grid::prune(const Stream& stream, const GridStorage& grids, const ConstView& mask) {
  using namespace detail;
  Builder builder{stream, "qferry::prune", placements_of(batch_of(grids))};
  const GridOperand source{builder.op, grids};
  const ConstView column = as_column(mask);
  const bool is_whole = mask.dtype() == DType::boolean || is_integer(mask.dtype());
  if (column.shape() != Shape{source.topology.rows(), 1} ||
      (!is_whole && !is_empty(mask.shape()))) {
    nvdb::refuse("a mask has a bool or an integer for each of ",
                 counted(source.topology.rows(), "voxel"), ", and is not ",
                 describe(mask.shape(), mask.dtype()));
  }
  const Operand keep = builder.op.read(column, "mask's values");
  const hal::Pieces pieces = builder.reserve(source.topology.leaf_offsets.back(), true);
  if (pieces.keys.size() > 0) builder.op.launch(hal::PruneLeaves{source.table, keep, pieces});
  return builder.finish();
}

}  // namespace qferry
