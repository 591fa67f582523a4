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

/// Output of `RealType`, from samples held exactly as `Parts` numbers of `ScalarType` each.
template <class RealType, class ScalarType, int Parts>
struct Types {
  using Real = RealType;
  using Scalar = ScalarType;
  static constexpr int parts = Parts;
};

template <class T>
struct RowSamples : Matrix {
  explicit RowSamples(const Normalise& args)
      : Matrix{args.samples}, pad_with{static_cast<typename T::Scalar>(args.pad_with)} {}

  /// Of a row's values, with the padding unless that is zeros.
  [[nodiscard]] std::int64_t length(const Matrix& states) const {
    return pad_with != 0 ? states.cols : cols;
  }

  typename T::Scalar pad_with;
};

/// Whether float holds every value of the type.
template <class Stored>
constexpr bool fits_float = sizeof(Stored) <= 2 || std::is_same_v<Stored, float>;

template <class Real, int Count>
__device__ __forceinline__ Real sum_in_pairs(Real (&sums)[Count]) {
#pragma unroll
  for (int step = 1; step < Count; step *= 2) {
#pragma unroll
    for (int i = 0; i + step < Count; i += 2 * step) sums[i] += sums[i + step];
  }
  return sums[0];
}

/// One thread's samples: `Packs` packs from each of `Rows` rows.
template <class T, int Packs>
class Held {
 public:
  using Real = typename T::Real;
  using Scalar = typename T::Scalar;
  using Level = Levels<Scalar>;
  static constexpr int rows = std::max(1, packs_per_thread / Packs);

  /// The rows lie `row_step` apart, and the packs of a row `lanes` packs apart. Of those, the
  /// states have only `packs`. All that counts only one in 2^spacing_bits columns.
  __device__ Held(const RowSamples<T>& samples, std::int64_t first_row, int row_step,
                  std::int64_t first_col, int lanes, int packs = Packs, int spacing_bits = 0)
      : first_row_{first_row},
        first_col_{first_col},
        row_step_{row_step},
        col_step_{lanes * pack_size},
        packs_{packs},
        spacing_{1 << spacing_bits} {
    const int rows_left = bounded(samples.rows - first_row);
    const int cols_left = bounded((samples.cols - first_col + spacing_ - 1) >> spacing_bits);
    const bool is_whole =
        (rows - 1) * row_step < rows_left && (Packs - 1) * col_step_ + pack_size <= cols_left;
    visit_scalars(samples.dtype, samples.data, [&]<class Stored>(const Stored* data) {
      // So that no kernel has code for other types. Narrow ones are held as double only for the
      // sake of a padding.
      constexpr bool is_usual = fits_float<Stored> == std::is_same_v<Scalar, float>;
      if constexpr ((is_usual || fits_float<Stored>)&&(T::parts == 1 ||
                                                       std::is_floating_point_v<Stored>)) {
        data += (first_row * samples.row_stride + first_col * samples.col_stride) * T::parts;
        if (is_usual && is_whole) {
          load(samples, data);
        } else if (rows_left > 0 && cols_left > 0) {
          load_clamped(samples, data, rows_left, cols_left);
        }
      }
    });
    if (is_whole) return;
#pragma unroll
    for (int i = 0; i < rows * row_values; ++i) {
      const int at = i % row_values;
      const bool is_padded = at % T::parts == 0 && at / pack_values < packs;
      if (col_of(at) >= cols_left) values_[i / row_values][at] = is_padded ? samples.pad_with : 0;
    }
  }

  [[nodiscard]] __device__ std::int64_t row(int r) const { return first_row_ + r * row_step_; }

  [[nodiscard]] __device__ int level(int r) const {
    int key = 0;
#pragma unroll
    for (const Scalar value : values_[r]) key = Larger{}(key, Level::key(value));
    return Level::level(key);
  }

  /// Of one lane's packs, which are those in one of the `tile`s that the thread may hold.
  [[nodiscard]] __device__ Real squares(int r, int level, int tile = 0) const {
    constexpr int packs = Packs < packs_per_thread ? Packs : packs_per_thread;
    Real each[packs * pack_values];
#pragma unroll
    for (int i = 0; i < packs * pack_values; ++i) {
      const Real value = scaled(r, tile * packs * pack_values + i, level);
      // Rounded by itself. Fused with a sum, a tiny square that underflows at one kernel's level
      // and not at another's would break a tie in only one of them.
      each[i] = std::fma(value, value, Real{0});
    }
    return sum_in_pairs(each);
  }

  __device__ void store(States<Real> states, int r, int level, Real factor) const {
    std::int64_t at = states.offset(row(r), first_col_);
    states.col_stride *= spacing_;
#pragma unroll
    for (int p = 0; p < Packs; ++p, at += states.offset(0, col_step_)) {
      Pack<Real> pack;
#pragma unroll
      for (int i = 0; i < pack_size; ++i) {
        const int k = (p * pack_size + i) * T::parts;
        pack.amplitude[i] = Complex<Real>{scaled(r, k, level),
                                          T::parts == 2 ? scaled(r, k + T::parts - 1, level) : 0} *
                            factor;
      }
      if (p < packs_) states.store(at, pack);
    }
  }

 private:
  static constexpr int pack_size = Pack<Real>::size;
  static constexpr int pack_values = pack_size * T::parts;
  static constexpr int row_values = Packs * pack_values;
  using Wide = std::common_type_t<Real, Scalar>;

  [[nodiscard]] __device__ int col_of(int i) const {
    return i / pack_values * col_step_ + i % pack_values / T::parts;
  }

  /// Steps from pack to pack, because multiplying by 64-bit strides costs more than the loads.
  template <class Stored>
  __device__ void load(const Matrix& samples, const Stored* data) {
    const std::int64_t next_col = samples.col_stride * T::parts * spacing_;
    const std::int64_t next_pack = next_col * col_step_;
#pragma unroll
    for (int r = 0; r < rows; ++r, data += row_step_ * samples.row_stride * T::parts) {
      const Stored* pack = data;
#pragma unroll
      for (int p = 0; p < Packs; ++p, pack += next_pack) {
#pragma unroll
        for (int i = 0; i < pack_values; ++i) {
          const std::int64_t at = i / T::parts * next_col + i % T::parts;
          values_[r][p * pack_values + i] = static_cast<Scalar>(pack[at]);
        }
      }
    }
  }

  /// Reads the last value again in place of each that is missing. Under conditions, only a few
  /// loads of a narrow type would be in flight at once.
  template <class Stored>
  __device__ void load_clamped(const Matrix& samples, const Stored* data, int rows_left,
                               int cols_left) {
    const std::int64_t next_col = samples.col_stride * T::parts * spacing_;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const Stored* row = data + min(r * row_step_, rows_left - 1) * samples.row_stride * T::parts;
#pragma unroll
      for (int i = 0; i < row_values; ++i) {
        const auto col = static_cast<unsigned>(min(col_of(i), cols_left - 1));
        values_[r][i] = static_cast<Scalar>(row[col * next_col + i % T::parts]);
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
  int packs_;
  int spacing_;
};

}  // namespace qferry::hal::gpu
