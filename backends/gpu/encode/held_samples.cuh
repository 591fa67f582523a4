// A row's packs are dealt out to lanes, each of which takes up to eight. Its squares are summed in
// pairs: a lane's packs, then neighbouring lanes, then neighbouring pairs of lanes, and so on.
// Kernels may give lanes to any threads, and still get the same bits.
#pragma once

#include "backends/gpu/row_norm.cuh"

namespace qferry::hal::gpu {

inline constexpr int packs_per_thread = 8;
/// The longest row whose lanes take one pack each. No wave is narrower.
inline constexpr int short_row_packs = 32;
/// A row with more lanes than a block has is cut into tiles of this many.
inline constexpr int tile_lanes = 256;

template <class Real>
constexpr int tile_length = (tile_lanes * packs_per_thread) << Pack<Real>::bits;

struct PaddedMatrix : Matrix {
  double pad_with;
};

/// Output of `RealType`, from samples held exactly as `Parts` numbers of `ScalarType` each.
template <class RealType, class ScalarType, int Parts, class SamplesType = Matrix>
struct Types {
  using Real = RealType;
  using Scalar = ScalarType;
  using Samples = SamplesType;
  static constexpr int parts = Parts;
  static constexpr bool is_padded = std::is_same_v<Samples, PaddedMatrix>;
};

/// Mirrors the choice in GpuEncodeKernels::normalise, so that no kernel has code for other types.
template <class T, class Stored>
constexpr bool holds = T::is_padded ? T::parts == 1 || std::is_floating_point_v<Stored>
                                    : std::is_same_v<Stored, typename T::Scalar> ||
                                          (!std::is_floating_point_v<Stored> && T::parts == 1 &&
                                           (sizeof(Stored) <= 2) ==
                                               std::is_same_v<typename T::Scalar, float>);

/// One thread's samples: `Packs` packs from each of `Rows` rows.
template <class T, int Packs>
class Held {
 public:
  using Real = typename T::Real;
  using Scalar = typename T::Scalar;
  using Level = Levels<Scalar>;
  static constexpr int rows = packs_per_thread / Packs;

  /// The rows lie `row_step` apart, and the packs of a row `lanes` packs apart.
  __device__ Held(const typename T::Samples& samples, std::int64_t first_row, int row_step,
                  std::int64_t first_col, int lanes)
      : first_row_{first_row},
        first_col_{first_col},
        row_step_{row_step},
        col_step_{lanes * pack_size} {
    const int rows_left = bounded(samples.rows - first_row);
    const int cols_left = bounded(samples.cols - first_col);
    if constexpr (T::is_padded) {
#pragma unroll
      for (int i = 0; i < rows * row_values; i += T::parts)
        values_[i / row_values][i % row_values] = samples.pad_with;
    }
    visit_scalars(samples.dtype, samples.data, [&]<class Stored>(const Stored* data) {
      if constexpr (holds<T, Stored>) {
        data += (first_row * samples.row_stride + first_col * samples.col_stride) * T::parts;
        if (!T::is_padded && (rows - 1) * row_step < rows_left &&
            (Packs - 1) * col_step_ + pack_size <= cols_left) {
          load(samples, data, [](int /*row*/, int /*col*/) { return true; });
        } else {
          load(samples, data, [=](int row, int col) { return row < rows_left && col < cols_left; });
        }
      }
    });
  }

  [[nodiscard]] __device__ std::int64_t row(int r) const { return first_row_ + r * row_step_; }

  [[nodiscard]] __device__ int level(int r) const {
    int key = 0;
#pragma unroll
    for (const Scalar value : values_[r]) key = Larger{}(key, Level::key(value));
    return Level::level(key);
  }

  [[nodiscard]] __device__ Real squares(int r, int level) const {
    Real sums[Packs] = {};
#pragma unroll
    for (int i = 0; i < row_values; ++i) {
      Real& sum = sums[i / pack_values];
      sum = std::fma(scaled(r, i, level), scaled(r, i, level), sum);
    }
#pragma unroll
    for (int step = 1; step < Packs; step *= 2) {
#pragma unroll
      for (int p = 0; p + step < Packs; p += 2 * step) sums[p] += sums[p + step];
    }
    return sums[0];
  }

  __device__ void store(const States<Real>& states, int r, int level, Real factor,
                        int packs = Packs) const {
    const std::int64_t origin = states.offset(row(r), first_col_);
#pragma unroll
    for (int p = 0; p < Packs; ++p) {
      Pack<Real> pack;
#pragma unroll
      for (int i = 0; i < pack_size; ++i) {
        const int at = (p * pack_size + i) * T::parts;
        pack.amplitude[i] = Complex<Real>{scaled(r, at, level),
                                          T::parts == 2 ? scaled(r, at + T::parts - 1, level) : 0} *
                            factor;
      }
      if (p < packs) states.store(origin + states.offset(0, p * col_step_), pack);
    }
  }

 private:
  static constexpr int pack_size = Pack<Real>::size;
  static constexpr int pack_values = pack_size * T::parts;
  static constexpr int row_values = Packs * pack_values;
  using Wide = std::common_type_t<Real, Scalar>;

  /// Steps from pack to pack, because multiplying by 64-bit strides costs more than the loads.
  template <class Stored, class Exists>
  __device__ void load(const Matrix& samples, const Stored* data, Exists exists) {
    const std::int64_t next_col = samples.col_stride * T::parts;
    const std::int64_t next_pack = next_col * col_step_;
#pragma unroll
    for (int r = 0; r < rows; ++r, data += row_step_ * samples.row_stride * T::parts) {
      const Stored* pack = data;
#pragma unroll
      for (int p = 0; p < Packs; ++p, pack += next_pack) {
#pragma unroll
        for (int i = 0; i < pack_values; ++i) {
          if (!exists(r * row_step_, p * col_step_ + i / T::parts)) continue;
          const std::int64_t at = i / T::parts * next_col + i % T::parts;
          values_[r][p * pack_values + i] = static_cast<Scalar>(pack[at]);
        }
      }
    }
  }

  __device__ static int bounded(std::int64_t count) {
    constexpr int limit = 1 << 30;
    return count < 0 ? 0 : count > limit ? limit : static_cast<int>(count);
  }

  [[nodiscard]] __device__ Real scaled(int r, int i, int level) const {
    return static_cast<Real>(Wide{values_[r][i]} * Wide{Level::scale(level)});
  }

  Scalar values_[rows][row_values] = {};
  std::int64_t first_row_;
  std::int64_t first_col_;
  int row_step_;
  int col_step_;
};

}  // namespace qferry::hal::gpu
