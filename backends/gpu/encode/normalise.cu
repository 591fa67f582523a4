// A row that fits a block stays in registers between its norm and its store, and so does one that
// fits the device. A longer one is read twice, in tiles, and each tile's first amplitude is its
// head.
#include <algorithm>
#include <bit>

#include "backends/gpu/encode/held_samples.cuh"
#include "backends/gpu/encode/normalise_column_major.cuh"
#include "backends/gpu/encode/normalise_together.cuh"
#include "backends/gpu/encode/row_heads.cuh"
#include "backends/gpu/kernels.hpp"
#include "core/hal/encode.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int threads = tile_lanes;

/// 2^lane_bits threads share each row.
template <class T, int Packs>
__global__ void __launch_bounds__(max_row_threads)
    normalise_rows(RowSamples<T> samples, States<typename T::Real> states, StatusWord status,
                   int lane_bits) {
  using Values = Held<T, Packs>;
  constexpr bool long_rows = Values::rows == 1;
  const int lanes = 1 << lane_bits;
  const int lane = thread_index() & (lanes - 1);
  const int rows_abreast = static_cast<int>(blockDim.x) >> lane_bits;
  const Values held{samples,
                    block_index() * Values::rows * rows_abreast + (thread_index() >> lane_bits),
                    rows_abreast, lane * Pack<typename T::Real>::size, lanes};
#pragma unroll
  for (int r = 0; r < Values::rows; ++r) {
    const int level = reduce_lanes<long_rows>(held.level(r), lanes, Larger{});
    const auto squares = reduce_lanes<long_rows>(held.squares(r, level), lanes, Sum{});
    if (held.row(r) < states.rows) {
      held.store(states, r, level,
                 Values::Level::inverse_length(level, squares, status, held.row(r), lane == 0));
    }
  }
}

template <class T>
__device__ __forceinline__ Held<T, packs_per_thread> hold_tile(const RowSamples<T>& samples,
                                                               std::int64_t row, std::int64_t col) {
  return {samples, row, 0, col + thread_index() * Pack<typename T::Real>::size, threads};
}

/// Leaves a head in each of a row's first `tiles` tiles.
template <class T>
__global__ void __launch_bounds__(threads)
    measure_tiles(RowSamples<T> samples, States<typename T::Real> states, unsigned tiles) {
  using Real = typename T::Real;
  const std::int64_t row = blockIdx.x / tiles;
  const std::int64_t col = std::int64_t{blockIdx.x % tiles} * tile_length<Real>;
  const auto held = hold_tile<T>(samples, row, col);
  const int level = reduce_lanes<true>(held.level(0), threads, Larger{});
  const Real squares = reduce_lanes<true>(held.squares(0, level), threads, Sum{});
  if (thread_index() == 0) store_head(states, row, col, {squares, level});
}

/// Writes `tiles` tiles of each row, from `first_tile` on, by the row's first head.
template <class T>
__global__ void __launch_bounds__(threads)
    scale_tiles(RowSamples<T> samples, States<typename T::Real> states, StatusWord status,
                unsigned first_tile, unsigned tiles) {
  using Real = typename T::Real;
  // Backwards, so as to start with the samples that the first pass left in the cache.
  const unsigned block = gridDim.x - 1 - blockIdx.x;
  const std::int64_t row = block / tiles;
  const std::int64_t col = std::int64_t{first_tile + block % tiles} * tile_length<Real>;
  const Norm<Real> norm = load_head(states, row, 0);
  const auto held = hold_tile<T>(samples, row, col);
  if (col == 0) __syncthreads();  // every thread has read the head before one overwrites it
  const bool reports = col == 0 && thread_index() == 0;
  held.store(
      states, 0, norm.level,
      Levels<typename T::Scalar>::inverse_length(norm.level, norm.squares, status, row, reports));
}

template <class T>
void normalise_in_tiles(Stream& stream, const EncodeArgs& args, const RowSamples<T>& samples) {
  using Real = typename T::Real;
  const States<Real> states{args.states};
  const auto count = static_cast<int>(divide_up(samples.length(args.states), tile_length<Real>));
  launch(measure_tiles<T>, stream, states.rows * count, threads, samples, states, count);
  merge_heads<typename T::Scalar>(stream, states, tile_length<Real>, count);
  const auto scale = [&](unsigned first_tile, unsigned tiles) {
    launch(scale_tiles<T>, stream, states.rows * tiles, threads, samples, states, args.status,
           first_tile, tiles);
  };
  // The first tile goes last, because writing it overwrites the head.
  scale(1, static_cast<unsigned>(args.states.cols / tile_length<Real> - 1));
  scale(0, 1);
}

template <class T, int Packs>
void normalise_on_chip(Stream& stream, const EncodeArgs& args, const RowSamples<T>& samples,
                       std::int64_t row_packs) {
  const auto lanes = static_cast<int>(row_packs / Packs);
  const int block_threads = std::max(lanes, threads / 2);
  const int block_rows = block_threads / lanes * Held<T, Packs>::rows;
  launch(normalise_rows<T, Packs>, stream, divide_up(args.states.rows, block_rows), block_threads,
         samples, States<typename T::Real>{args.states}, args.status,
         std::countr_zero(static_cast<unsigned>(lanes)));
}

template <class T>
void normalise_as(Stream& stream, const Normalise& args) {
  const RowSamples<T> samples{args};
  const std::int64_t row_packs = args.states.cols / Pack<typename T::Real>::size;
  // Short rows lie so close in the samples that the cache serves any order of reading them.
  if (is_column_major(args.states) ||
      (is_column_major(args.samples) && row_packs > short_row_packs))
    return normalise_in_column_tiles<T>(stream, args, samples);
  if (row_packs <= short_row_packs)
    return normalise_on_chip<T, 1>(stream, args, samples, row_packs);
  if (row_packs <= std::int64_t{max_row_threads} * packs_per_thread)
    return normalise_on_chip<T, packs_per_thread>(stream, args, samples, row_packs);
  if (!normalise_in_parts<T>(stream, args, samples)) normalise_in_tiles<T>(stream, args, samples);
}

/// Whether float holds the padding as exactly as the states need it.
template <class Real>
bool pads_in_float(double pad_with) {
  using Limits = std::numeric_limits<float>;
  const double size = std::abs(pad_with);
  return size == 0 || (size >= Limits::min() && size <= Limits::max() &&
                       static_cast<Real>(size) == static_cast<float>(size));
}

void normalise(Stream& stream, const Normalise& args) {
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    const DType dtype = args.samples.dtype;
    const bool is_narrow =
        (dtype == DType::float32 || dtype == DType::complex64 || size_of(dtype) <= 2) &&
        pads_in_float<Real>(args.pad_with);
    const auto run = [&]<class T>(T /*types*/) { normalise_as<T>(stream, args); };
    if (dtype == DType::complex64 || dtype == DType::complex128)
      return is_narrow ? run(Types<Real, float, 2>{}) : run(Types<Real, double, 2>{});
    is_narrow ? run(Types<Real, float, 1>{}) : run(Types<Real, double, 1>{});
  });
}

const Registration normalise_kernels{normalise};

}  // namespace

}  // namespace qferry::hal::gpu
