// Rows cut into slices of 8 bits, and the sums of those slices' products.
#include "backends/common/samples.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/row_norm.cuh"
#include "core/hal/slices.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int slicing_threads = 256;
/// What a row's largest number becomes. Its first digit leaves room for a carry.
constexpr double full_scale = 127 << 16;

/// In [0, 1), to be added before rounding down. Equal numbers in a row then do not all round one
/// way, which would add up where the row has one large number beside them.
__device__ __forceinline__ double dither(unsigned col) {
  col *= 0x9e3779b9U;
  col = (col ^ col >> 15) * 0x85ebca6bU;
  return (col ^ col >> 13) * 0x1p-32;
}

/// Stores four neighbouring numbers' digits, each from -128 to 127.
__device__ __forceinline__ void store_digits(const SliceRows& args, std::int64_t row, int col,
                                             const int (&numbers)[4]) {
  auto* slices = static_cast<std::uint8_t*>(args.slices.data) + row * args.slices.row_stride + col;
#pragma unroll
  for (int digit = 0; digit < slice_count; ++digit) {
    std::uint32_t word = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) word |= ((numbers[i] + 0x808080U) >> 8 * digit & 0xff) << 8 * i;
    const int place = args.is_right ? digit : slice_count - 1 - digit;
    *reinterpret_cast<std::uint32_t*>(slices + place * (args.slices.cols / slice_count)) =
        word ^ 0x80808080U;
  }
}

/// A block a row.
__global__ void __launch_bounds__(slicing_threads) write_slices(SliceRows args, int copies) {
  const std::int64_t row = block_index();
  const auto length =
      static_cast<int>(row < args.rows.rows ? args.rows.cols * parts_of(args.rows) : 0);
  const float* values =
      static_cast<const float*>(args.rows.data) + scalar_offset(args.rows, row, 0);
  int key = 0;  // which, unlike fmax, keeps NaN
#pragma unroll 8
  for (int col = thread_index(); col < length; col += slicing_threads)
    key = Larger{}(key, Levels<float>::key(values[col]));
  const float largest = __int_as_float(reduce_lanes<true>(key, slicing_threads, Larger{}));
  if (thread_index() < copies) args.scales[row * copies + thread_index()] = largest / 127;

  const double scale = largest > 0 ? full_scale / largest : 0;
#pragma unroll 2
  for (int col = 4 * thread_index(); col < args.slices.cols / slice_count;
       col += 4 * slicing_threads) {
    int numbers[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const double value = col + i < length && largest > 0 ? values[col + i] : 0;
      numbers[i] = static_cast<int>(std::floor(value * scale + dither(col + i)));
    }
    store_digits(args, row * copies, col, numbers);
    if (copies == 1) continue;
    const int turned[4] = {numbers[1], -numbers[0], numbers[3], -numbers[2]};
    store_digits(args, row * copies + 1, col, turned);
  }
}

void slice_rows(Stream& stream, const SliceRows& args) {
  const bool is_complex = args.rows.dtype == DType::complex64;
  const int copies = args.is_right && is_complex ? 2 : 1;
  launch(write_slices, stream, args.slices.rows / copies, slicing_threads, args, copies);
}

/// A thread for four neighbouring numbers. A strip has fewer than 2^32 of those.
__global__ void __launch_bounds__(slicing_threads) add_products(SumSlices args, unsigned quads) {
  struct alignas(16) Products {
    std::int32_t value[4];
  };
  const std::int64_t item = block_index() * slicing_threads + thread_index();
  const std::int64_t row = static_cast<unsigned>(item) / quads;
  if (row >= args.products.first.rows) return;
  const std::int64_t col = 4 * (item - row * quads);
  const auto* products = static_cast<const std::int32_t*>(args.products.first.data) +
                         row * args.products.first.row_stride + col;
  float sums[4] = {};
#pragma unroll
  for (int weight = product_count - 1; weight >= 0; --weight) {
    const Products own =
        *reinterpret_cast<const Products*>(products + weight * args.products.stride);
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[i] = sums[i] / 256 + static_cast<float>(own.value[i]);
  }
  float* overlaps = static_cast<float*>(args.overlaps.data) + scalar_offset(args.overlaps, row, 0);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (col + i >= args.overlaps.cols * parts_of(args.overlaps)) continue;
    const float overlap = sums[i] * args.left_scales[row] * args.right_scales[col + i];
    overlaps[col + i] = args.adds ? overlaps[col + i] + overlap : overlap;
  }
}

void sum_slices(Stream& stream, const SumSlices& args) {
  const auto quads = static_cast<unsigned>(args.products.first.cols / 4);
  launch(add_products, stream, divide_up(args.products.first.rows * quads, slicing_threads),
         slicing_threads, args, quads);
}

const Registration slicing_kernels{slice_rows, sum_slices};

}  // namespace
}  // namespace qferry::hal::gpu
