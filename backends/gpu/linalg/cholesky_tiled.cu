// A block factors one matrix of a batch, in tiles of 128 rows and 32 columns that it holds in
// registers. A tile first loses what the finished columns before it contribute, which is a matrix
// product, and is then finished a column at a time.
#include "backends/common/linalg/cholesky.hpp"
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/linalg/cholesky.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int tile_height = 128;
constexpr int tile_width = 32;
/// A thread's rows, and its columns.
constexpr int patch = 4;
constexpr int factor_threads = tile_height * tile_width / (patch * patch);

/// The finished columns that go through shared memory at once.
template <class Real>
constexpr int depth = 64 / sizeof(Real);

template <class Real>
struct alignas(16) Quad {
  Real value[patch];
};

/// Each column has spare places, against bank conflicts.
template <class Real, int Rows>
using StagedColumns = Quad<Real>[depth<Real>][Rows / patch + 1];

/// Brings the finished columns of some rows, each step's while the last step's are in use.
template <class Real, int Rows>
class ColumnFeed {
 public:
  __device__ ColumnFeed(const BatchMember<Real>& factor, int first_row, int order)
      : is_along_rows_{factor.runs_along_rows()},
        row_{is_along_rows_ ? thread_index() / depth<Real> : thread_index() % Rows},
        col_{is_along_rows_ ? thread_index() % depth<Real> : thread_index() / Rows},
        rows_left_{order - first_row - row_},
        next_{&factor(first_row + row_, col_)},
        step_{row_step() * factor.row_stride + col_step() * factor.col_stride},
        col_stride_{factor.col_stride} {}

  __device__ void fetch() {
#pragma unroll
    for (int i = 0; i < count; ++i) values_[i] = i * row_step() < rows_left_ ? next_[i * step_] : 0;
    next_ += depth<Real> * col_stride_;
  }

  __device__ void put(StagedColumns<Real, Rows>& staged) const {
    Real* first = reinterpret_cast<Real*>(staged) + col_ * (Rows + patch) + row_;
#pragma unroll
    for (int i = 0; i < count; ++i)
      first[i * (col_step() * (Rows + patch) + row_step())] = values_[i];
  }

 private:
  static constexpr int count = Rows * depth<Real> / factor_threads;

  [[nodiscard]] __device__ int row_step() const {
    return is_along_rows_ ? factor_threads / depth<Real> : 0;
  }
  [[nodiscard]] __device__ int col_step() const {
    return is_along_rows_ ? 0 : factor_threads / Rows;
  }

  bool is_along_rows_;
  int row_;
  int col_;
  int rows_left_;
  const Real* next_;
  std::int64_t step_;
  std::int64_t col_stride_;
  Real values_[count] = {};
};

template <class Real>
struct Tile {
  __device__ static int patch_row() { return thread_index() / (tile_width / patch); }
  __device__ static int patch_col() { return thread_index() % (tile_width / patch); }
  [[nodiscard]] __device__ bool has_rows() const { return first_row + patch_row() * patch < order; }

  /// Calls `use(value, element)` for the thread's part of the lower triangle.
  template <class Use>
  __device__ __forceinline__ void for_each(const BatchMember<Real>& matrix, Use use) {
#pragma unroll
    for (int i = 0; i < patch * patch; ++i) {
      const int row = first_row + patch_row() * patch + i / patch;
      const int col = first_col + patch_col() * patch + i % patch;
      if (row < order && col <= row) use(values[i / patch][i % patch], matrix(row, col));
    }
  }

  __device__ __forceinline__ void subtract(const Quad<Real>& rows, const Quad<Real>& cols) {
#pragma unroll
    for (int i = 0; i < patch * patch; ++i)
      values[i / patch][i % patch] -= rows.value[i / patch] * cols.value[i % patch];
  }

  __device__ __forceinline__ void subtract_finished(const BatchMember<Real>& factor) {
    QFERRY_SHARED(own_rows, StagedColumns<Real, tile_height>[2]);
    QFERRY_SHARED(leading_rows, StagedColumns<Real, tile_width>[2]);
    ColumnFeed<Real, tile_height> own{factor, first_row, order};
    ColumnFeed<Real, tile_width> leading{factor, first_col, order};
    const int steps = first_col / depth<Real>;
#pragma unroll 1
    for (int step = -1; step < steps; ++step) {
      if (step >= 0) {
        own.put(own_rows[step % 2]);
        leading.put(leading_rows[step % 2]);
      }
      __syncthreads();
      if (step + 1 < steps) {
        own.fetch();
        leading.fetch();
      }
      if (step < 0 || !has_rows()) continue;
#pragma unroll
      for (int k = 0; k < depth<Real>; ++k) {
        subtract(Quad<Real>{own_rows[step % 2][k][patch_row()]},
                 Quad<Real>{leading_rows[step % 2][k][patch_col()]});
      }
    }
  }

  /// A tile on the diagonal leaves its square's columns in shared memory, for the tiles below it.
  /// They are not yet divided by their pivots' roots.
  __device__ __forceinline__ void finish(int& info) {
    QFERRY_SHARED(columns, Quad<Real>[2][tile_height / patch]);
    QFERRY_SHARED(square, Quad<Real>[tile_width][tile_width / patch]);
#pragma unroll 1
    for (int owner = 0; owner < tile_width / patch; ++owner) {
#pragma unroll
      for (int j = 0; j < patch; ++j) {
        const int k = owner * patch + j;
        if (first_col + k >= order) return;
        const bool is_on_diagonal = first_row == first_col && patch_row() < tile_width / patch;
        if (patch_col() == owner) {
          const Quad<Real> column{{values[0][j], values[1][j], values[2][j], values[3][j]}};
          columns[j % 2][patch_row()] = column;
          if (is_on_diagonal) square[k][patch_row()] = column;
        }
        __syncthreads();
        if (!has_rows()) continue;
        const Real pivot = square[k][owner].value[j];
        if (info == 0 && !is_good_pivot(pivot)) info = first_col + k + 1;
        if (patch_col() < owner) continue;
        const Real inverse = rsqrt(pivot);
        Quad<Real> entries = columns[j % 2][patch_row()];
        const Quad<Real> leading = square[k][patch_col()];
#pragma unroll
        for (Real& entry : entries.value) entry *= inverse;
#pragma unroll
        for (int col = 0; col < patch; ++col) {
          if (col <= j && patch_col() == owner) continue;
          const Real factor = leading.value[col] * inverse;
#pragma unroll
          for (int i = 0; i < patch; ++i) values[i][col] -= entries.value[i] * factor;
        }
        if (patch_col() != owner) continue;
#pragma unroll
        for (int i = 0; i < patch; ++i) values[i][j] = entries.value[i];
        if (is_on_diagonal && patch_row() == owner) values[j][j] = root_of_pivot(pivot);
      }
    }
  }

  int first_row;
  int first_col;
  int order;
  Real values[patch][patch] = {};
};

template <class Real>
__global__ void __launch_bounds__(factor_threads, vendor::tuned_blocks(3))
    factor_in_tiles(FactorSmall args) {
  const BatchMember<Real> source{args.source, block_index()};
  const BatchMember<Real> factor{args.target, block_index()};
  const auto order = static_cast<int>(args.source.first.rows);
  int info = 0;
#pragma unroll 1
  for (int first_col = 0; first_col < order; first_col += tile_width) {
#pragma unroll 1
    for (int first_row = first_col; first_row < order; first_row += tile_height) {
      Tile<Real> tile{first_row, first_col, order};
      tile.for_each(source, [](Real& value, Real element) { value = element; });
      tile.subtract_finished(factor);
      tile.finish(info);
      tile.for_each(factor, [](Real value, Real& element) { element = value; });
    }
  }
  if (thread_index() == 0) args.info[block_index()] = info;
}

}  // namespace

void factor_tiled(Stream& stream, const FactorSmall& args) {
  visit_precision(args.source.first.dtype, [&]<class Real>(Real /*zero*/) {
    launch(factor_in_tiles<Real>, stream, args.source.count, factor_threads, args);
  });
}

}  // namespace qferry::hal::gpu
