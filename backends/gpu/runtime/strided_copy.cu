// A copy between any two layouts. Writes are coalesced; reads across them are left to the cache.
#include <algorithm>
#include <utility>

#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/kernels.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int threads = 256;

template <class Word>
__global__ void __launch_bounds__(threads) copy_elements(Region target, Region source) {
  const std::int64_t count = target.rows * target.cols;
  const auto words = static_cast<int>(target.element_bytes / sizeof(Word));
  for (std::int64_t i = block_index() * threads + thread_index(); i < count;
       i += std::int64_t{gridDim.x} * threads) {
    const std::int64_t row = i / target.cols;
    const std::int64_t col = i - row * target.cols;
    auto* to = reinterpret_cast<Word*>(target.data + row * target.row_step + col * target.col_step);
    const auto* from =
        reinterpret_cast<const Word*>(source.data + row * source.row_step + col * source.col_step);
    for (int word = 0; word < words; ++word) to[word] = from[word];
  }
}

void transpose(Region& region) {
  std::swap(region.rows, region.cols);
  std::swap(region.row_step, region.col_step);
}

}  // namespace

void launch_strided_copy(Stream& stream, Region target, Region source) {
  if (target.rows > 1 && std::abs(target.row_step) < std::abs(target.col_step)) {
    transpose(target);
    transpose(source);
  }
  // Steps are whole elements, but a complex number may be aligned only as its parts are.
  const std::uintptr_t offsets = reinterpret_cast<std::uintptr_t>(target.data) |
                                 reinterpret_cast<std::uintptr_t>(source.data) |
                                 static_cast<std::uintptr_t>(target.element_bytes);
  const auto kernel = offsets % 8 == 0   ? copy_elements<std::uint64_t>
                      : offsets % 4 == 0 ? copy_elements<std::uint32_t>
                      : offsets % 2 == 0 ? copy_elements<std::uint16_t>
                                         : copy_elements<std::uint8_t>;
  const std::int64_t blocks = divide_up(target.rows * target.cols, threads);
  launch(kernel, stream, std::min(blocks, max_looping_blocks), threads, target, source);
}

}  // namespace qferry::hal::gpu
