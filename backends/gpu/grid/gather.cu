// Each block fills one chunk of the target, from however many grids lie in it.
#include "backends/common/grid/gather.hpp"
#include "backends/common/grid/rows.hpp"
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/kernels.hpp"
#include "core/hal/grid.hpp"

namespace qferry::hal::gpu {
namespace {

struct alignas(16) Unit {
  std::uint32_t words[4];
};

constexpr int threads = 256;
constexpr int units_per_thread = 4;
constexpr std::uint64_t chunk_bytes = threads * units_per_thread * sizeof(Unit);

/// All of a thread's loads are in flight before its first store.
__device__ __forceinline__ void copy_units(Unit* target, const Unit* source, int count) {
  Unit held[units_per_thread] = {};
#pragma unroll
  for (int i = 0; i < units_per_thread; ++i) {
    if (const int at = thread_index() + i * threads; at < count) held[i] = source[at];
  }
#pragma unroll
  for (int i = 0; i < units_per_thread; ++i) {
    if (const int at = thread_index() + i * threads; at < count) target[at] = held[i];
  }
}

__global__ void __launch_bounds__(threads) gather_grids(GatherGrids args) {
  std::uint64_t begin = blockIdx.x * chunk_bytes;
  const std::uint64_t end = begin + chunk_bytes < args.bytes ? begin + chunk_bytes : args.bytes;
  const auto start_of = [&](std::uint32_t piece) { return args.pieces[piece].offset; };
  for (std::uint32_t index = run_with(begin, args.count, start_of); begin < end; ++index) {
    const GridPiece piece = args.pieces[index];
    const std::uint64_t piece_end = args.pieces[index + 1].offset;
    const bool opens = begin == piece.offset;
    if (opens) begin += sizeof(GridOpening);
    copy_units(reinterpret_cast<Unit*>(args.target + begin),
               reinterpret_cast<const Unit*>(piece.source + (begin - piece.offset)),
               static_cast<int>(((piece_end < end ? piece_end : end) - begin) / sizeof(Unit)));
    if (opens && thread_index() == 0) {
      *reinterpret_cast<GridOpening*>(args.target + piece.offset) =
          renumbered(*reinterpret_cast<const GridOpening*>(piece.source), args.apart ? 0 : index,
                     args.apart ? 1 : args.count, piece.head_shift);
    }
    begin = piece_end;
  }
}

void gather(Stream& stream, const GatherGrids& args) {
  launch(gather_grids, stream, divide_up(static_cast<std::int64_t>(args.bytes), chunk_bytes),
         threads, args);
}

const Registration gather_kernels{gather};

}  // namespace

}  // namespace qferry::hal::gpu
