#include <algorithm>
#include <cstring>

#include "backends/common/grid/gather.hpp"
#include "backends/common/grid/values.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/base/thread_pool.hpp"

namespace qferry::hal::cpu {
namespace {

template <class Work>
void for_each_item(std::int64_t count, Work work) {
  detail::parallel_for(count, 4096, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t item = begin; item < end; ++item) work(item);
  });
}

}  // namespace

void gather(const GatherArgs& args) {
  const std::span pieces{args.pieces, args.count + std::size_t{1}};
  const auto copy = [&](std::uint64_t begin, std::uint64_t end) {
    auto next =
        std::upper_bound(pieces.begin(), pieces.end(), begin,
                         [](std::uint64_t at, GridPiece piece) { return at < piece.offset; });
    for (; begin < end; begin = (next++)->offset) {
      const GridPiece& piece = *std::prev(next);
      std::memcpy(args.target + begin, piece.source + (begin - piece.offset),
                  std::min(end, next->offset) - begin);
    }
  };
  detail::parallel_for(static_cast<std::int64_t>(args.bytes), 1 << 20, copy);
  for_each_item(args.count, [&](std::int64_t index) {
    std::byte* grid = args.target + pieces[index].offset;
    const GridOpening opening = renumbered(nvdb::load<GridOpening>(grid),
                                           args.apart ? 0 : static_cast<std::uint32_t>(index),
                                           args.apart ? 1 : args.count, pieces[index].head_shift);
    std::memcpy(grid, &opening, sizeof opening);
  });
}

void lookup(const LookupArgs& args) {
  visit_tree(args.grid.type, [&]<class T>(std::type_identity<T> /*tree*/) {
    for_each_item(args.values.rows, [&](std::int64_t row) { look_up_row<T>(args, row); });
  });
}

void sample(const SampleArgs& args) {
  visit_sampler(args, [&]<class T>(std::type_identity<T> /*tree*/, const auto& map) {
    for_each_item(args.values.rows, [&](std::int64_t row) {
      sample_row<T>(args, map, row, [&](Fault fault) { report(args.status, row, fault); });
    });
  });
}

void to_dense(const DenseArgs& args) {
  const std::int64_t runs = runs_per_line(args);
  visit_tree(args.grid.type, [&]<class T>(std::type_identity<T> /*tree*/) {
    for_each_item(args.extent[0] * args.extent[1] * runs,
                  [&](std::int64_t run) { export_run<T>(args, runs, run); });
  });
}

}  // namespace qferry::hal::cpu
