#include <algorithm>
#include <cstring>
#include <span>

#include "backends/common/grid/gather.hpp"
#include "backends/cpu/kernel_support.hpp"
#include "backends/cpu/kernels.hpp"
#include "core/hal/grid.hpp"

namespace qferry::hal::cpu {
namespace {

void gather(const GatherGrids& args) {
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

const Registration gather_kernels{gather};

}  // namespace
}  // namespace qferry::hal::cpu
