// Where the blocks of a long row post their norms. All launches share one table, so that encoding
// allocates nothing. Posts are numbered, and go round the table. Each word names the lap that wrote
// it, so a reader never takes an old post or another launch's for the one that it wants.
#pragma once

#include <atomic>

#include "backends/gpu/row_norm.cuh"

namespace qferry::hal::gpu {

inline constexpr int board_slots = 1 << 14;
/// A level, and one half or two of a sum.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): it is the GPU's memory
static __device__ volatile std::uint64_t board[3][board_slots];

/// The number of the first of `count` new posts.
inline std::uint64_t take_posts(std::int64_t count) {
  static std::atomic<std::uint64_t> next{board_slots};  // the table starts as lap 0
  return next.fetch_add(count);
}

template <class Real>
class Post {
 public:
  __device__ explicit Post(std::uint64_t number)
      : slot_{static_cast<unsigned>(number % board_slots)},
        lap_{static_cast<std::uint32_t>(number / board_slots)} {}

  __device__ void write(Norm<Real> norm) const {
    std::uint32_t pieces[words] = {static_cast<std::uint32_t>(norm.level)};
    __builtin_memcpy(&pieces[1], &norm.squares, sizeof(Real));
#pragma unroll
    for (int i = 0; i < words; ++i) board[i][slot_] = std::uint64_t{lap_} << 32 | pieces[i];
  }

  /// A lap is long enough for a slot to leave the cache.
  __device__ void prefetch() const {
#pragma unroll
    for (int i = 0; i < words; ++i)
      vendor::prefetch_for_all(const_cast<const std::uint64_t*>(&board[i][slot_]));
  }

  /// False if it has not been written yet, or has been written over.
  [[nodiscard]] __device__ bool read(Norm<Real>& norm) const {
    std::uint32_t pieces[words];
    std::uint32_t other_laps = 0;
#pragma unroll
    for (int i = 0; i < words; ++i) {
      const std::uint64_t word = board[i][slot_];
      pieces[i] = static_cast<std::uint32_t>(word);
      other_laps |= static_cast<std::uint32_t>(word >> 32) ^ lap_;
    }
    norm.level = static_cast<int>(pieces[0]);
    __builtin_memcpy(&norm.squares, &pieces[1], sizeof(Real));
    return other_laps == 0;
  }

 private:
  static constexpr int words = 1 + sizeof(Real) / sizeof(std::uint32_t);

  unsigned slot_;
  std::uint32_t lap_;
};

}  // namespace qferry::hal::gpu
