// One pass over rows that are too long for a block. Each of a row's blocks holds its part in
// registers, posts the part's norm, and waits for the others' norms.
//
// Nothing promises that those blocks run at the same time. So a block that has waited too long
// works out the missing norms itself, which come to the same bits, and then reads its part again.
#pragma once

#include "backends/gpu/encode/held_samples.cuh"
#include "backends/gpu/encode/norm_board.cuh"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/row_lanes.cuh"

namespace qferry::hal::gpu {

/// A block that waits moves nothing, so each holds as much as its registers allow.
inline constexpr int held_bytes_per_thread = 256;

template <class T>
constexpr int tiles_held = std::max<int>(
    1, held_bytes_per_thread /
           (T::parts * sizeof(std::common_type_t<typename T::Scalar, typename T::Real>) *
            (packs_per_thread << Pack<typename T::Real>::bits)));

template <class T>
constexpr int part_length = tiles_held<T>* tile_length<typename T::Real>;

/// The samples of a later block keep the memory busy while this one waits. A row has no gaps.
template <class T>
__device__ __forceinline__ void prefetch_part(const Matrix& samples, std::int64_t block,
                                              int part_bits, int value_bytes) {
  constexpr int line_bytes = States<typename T::Real>::line_bytes;
  const std::int64_t row = block >> part_bits;
  const std::int64_t col = (block - (row << part_bits)) * part_length<T>;
  if (row >= samples.rows || col >= samples.cols) return;
  const auto* first =
      static_cast<const std::byte*>(samples.data) + (row * samples.row_stride + col) * value_bytes;
  const int bytes = min(static_cast<int>(samples.cols - col), part_length<T>) * value_bytes;
#pragma unroll 1
  for (int at = thread_index() * line_bytes; at < bytes; at += tile_lanes * line_bytes)
    vendor::prefetch_for_all(first + at);
}

/// Each block has a post, and a row has 2^part_bits blocks. A block prefetches for the one that is
/// `ahead`, unless that is 0.
template <class T>
__global__ void __launch_bounds__(tile_lanes, 2)
    normalise_together(RowSamples<T> samples, States<typename T::Real> states, StatusWord status,
                       std::uint64_t first_post, int part_bits, int ahead, int value_bytes) {
  using Real = typename T::Real;
  using Level = Levels<typename T::Scalar>;
  constexpr int tiles = tiles_held<T>;
  constexpr int missing = Level::nan + 1;
  const int parts = 1 << part_bits;
  const std::int64_t row = block_index() >> part_bits;
  const int own = static_cast<int>(blockIdx.x) & (parts - 1);
  const int watched = thread_index();
  if (thread_index() == 0) Post<Real>{first_post + block_index() + ahead}.prefetch();
  first_post += row << part_bits;
  // Kept once it is known, so that the loop ends whatever becomes of the posts.
  Norm<Real> seen{};
  bool is_known = watched >= parts;

  // Each look takes about a microsecond.
  for (int part = own, looks_left = 128;;) {
    const Held<T, tiles * packs_per_thread> held{
        samples, row, 0, std::int64_t{part} * part_length<T> + thread_index() * Pack<Real>::size,
        tile_lanes};
    if (ahead > 0) prefetch_part<T>(samples, block_index() + ahead, part_bits, value_bytes);
    Norm<Real> norm{0, reduce_lanes<true>(held.level(0), tile_lanes, Larger{})};
    Real sums[tiles];
#pragma unroll
    for (int tile = 0; tile < tiles; ++tile) sums[tile] = held.squares(0, norm.level, tile);
    sum_over_lanes(sums, tile_lanes);
    norm.squares = sum_in_pairs(sums);
    if (watched == part) {
      Post<Real>{first_post + part}.write(norm);
      seen = norm;
      is_known = true;
    }

    const Post<Real> post{first_post + watched};
    if (!is_known) is_known = post.read(seen);
    for (; !is_known && looks_left > 0; --looks_left) {
      vendor::pause();
      is_known = post.read(seen);
    }
    // A missing part comes out above every level, and each block picks a different one first.
    const int level =
        reduce_lanes<true>(is_known ? seen.level : missing + (watched ^ own), tile_lanes, Larger{});
    if (level < missing && part == own) {
      const Real squares =
          reduce_lanes<true>(Level::rescaled(seen.squares, seen.level, level), tile_lanes, Sum{});
      const bool reports = own == 0 && thread_index() == 0;
      return held.store(states, 0, level,
                        Level::inverse_length(level, squares, status, row, reports));
    }
    part = level < missing ? own : (level - missing) ^ own;
    looks_left = 0;
    __syncthreads();  // the reductions use their shared memory again
  }
}

/// False, with nothing queued, if a row's blocks would not all fit on the device at once, or in a
/// graph, whose replays would find the posts of the last.
template <class T>
bool normalise_in_parts(Stream& stream, const Normalise& args, const RowSamples<T>& samples) {
  static_assert(tiles_held<T> * tile_lanes <= 2 * max_row_threads, "a row has a whole part");
  const int multiprocessors = surveyed().at(as_gpu(stream).ordinal())->facts().multiprocessors;
  const std::int64_t parts = args.states.cols / part_length<T>;
  if (parts > std::min(tile_lanes, multiprocessors) || stream.is_capturing()) return false;
  // Any further ahead, and the stores push the samples out of the cache again.
  const int ahead = samples.col_stride == 1 ? multiprocessors * 3 / 4 : 0;
  const std::int64_t blocks = args.states.rows * parts;
  launch(normalise_together<T>, stream, blocks, tile_lanes, samples,
         States<typename T::Real>{args.states}, args.status, take_posts(blocks), bits_for(parts),
         ahead, static_cast<int>(size_of(samples.dtype)));
  return true;
}

}  // namespace qferry::hal::gpu
