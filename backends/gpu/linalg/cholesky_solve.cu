// Solves with a thread for each row: in one block if the matrix fits, and else a panel at a time.
#include "backends/common/linalg/cholesky.hpp"
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/linalg/cholesky.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int max_threads = max_batched_order;
constexpr int solved_abreast = 4;

/// One substitution, with L from the top or with its transpose from the bottom.
template <bool IsTransposed, class Real>
__device__ __forceinline__ void substitute(const BatchMember<Real>& factor, int order, int row,
                                           int team, bool has_row, Real (&values)[solved_abreast]) {
  alignas(16) QFERRY_SHARED(solved, Real[2][min_threads][solved_abreast]);
  constexpr int ahead = 8;  // loads in flight
  const Real inverse = has_row ? 1 / factor(row, row) : 0;
  const int own_step = IsTransposed ? order - 1 - row : row;
#pragma unroll 1
  for (int first = 0; first < order; first += ahead) {
    Real entries[ahead];
#pragma unroll
    for (int i = 0; i < ahead; ++i) {
      const int step = first + i;
      const bool is_needed = has_row && step < own_step;
      entries[i] = !is_needed     ? 0
                   : IsTransposed ? factor(order - 1 - step, row)
                                  : factor(row, step);
    }
#pragma unroll
    for (int i = 0; i < ahead; ++i) {
      if (first + i >= order) break;
      Real(&known)[solved_abreast] = solved[i % 2][team];
      if (first + i == own_step) {
#pragma unroll
        for (int j = 0; j < solved_abreast; ++j) known[j] = values[j] *= inverse;
      }
      __syncthreads();
      if (first + i >= own_step) continue;
#pragma unroll
      for (int j = 0; j < solved_abreast; ++j) values[j] -= entries[i] * known[j];
    }
  }
}

/// A team of 2^lane_bits threads takes a few columns of one right side.
template <class Real>
__global__ void __launch_bounds__(max_threads)
    solve_by_rows(Batch factors, Batch right_sides, std::int64_t teams_a_matrix, int lane_bits) {
  const auto order = static_cast<int>(factors.first.rows);
  const int team = thread_index() >> lane_bits;
  const int row = thread_index() - (team << lane_bits);
  const std::int64_t number = block_index() * (blockDim.x >> lane_bits) + team;
  const std::int64_t index = number / teams_a_matrix;
  const std::int64_t first_col = (number - index * teams_a_matrix) * solved_abreast;
  const bool has_row = index < factors.count && row < order;
  const BatchMember<Real> sides{right_sides, index};
  const auto exists = [&](int j) { return has_row && first_col + j < right_sides.first.cols; };

  Real values[solved_abreast];
#pragma unroll
  for (int j = 0; j < solved_abreast; ++j) values[j] = exists(j) ? sides(row, first_col + j) : 0;
  substitute<false, Real>({factors, index}, order, row, team, has_row, values);
  substitute<true, Real>({factors, index}, order, row, team, has_row, values);
#pragma unroll
  for (int j = 0; j < solved_abreast; ++j) {
    if (exists(j)) sides(row, first_col + j) = values[j];
  }
}

constexpr int panel_rows = 64;
constexpr int panel_threads = panel_rows * solved_abreast;

/// A thread's part of a square of a lower triangle. Neighbouring threads read neighbours in memory.
template <class Real>
class SquarePart {
 public:
  using Staged = Real[panel_rows][panel_rows + 1];

  __device__ SquarePart(const BatchMember<Real>& factor, std::int64_t order, std::int64_t first_row,
                        std::int64_t first_col)
      : is_along_rows_{factor.runs_along_rows()} {
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const std::int64_t row = first_row + row_of(i);
      const std::int64_t col = first_col + col_of(i);
      if (row < order && col >= 0 && col <= row) values_[i] = factor(row, col);
    }
  }

  __device__ void put(Staged& staged) const {
#pragma unroll
    for (int i = 0; i < count; ++i) staged[row_of(i)][col_of(i)] = values_[i];
  }

 private:
  static constexpr int count = panel_rows * panel_rows / panel_threads;

  __device__ static int near() { return thread_index() % panel_rows; }
  __device__ static int far(int i) { return thread_index() / panel_rows + i * solved_abreast; }
  [[nodiscard]] __device__ int row_of(int i) const { return is_along_rows_ ? far(i) : near(); }
  [[nodiscard]] __device__ int col_of(int i) const { return is_along_rows_ ? near() : far(i); }

  bool is_along_rows_;
  Real values_[count] = {};
};

/// The panel above row `first` has just been solved, and each block takes its share from one panel
/// of the rest. The first of those is then complete, so its block solves it.
template <class Real>
__global__ void __launch_bounds__(panel_threads)
    solve_next_panel(Batch factors, Batch right_sides, std::int64_t first, unsigned teams) {
  QFERRY_SHARED(square, typename SquarePart<Real>::Staged);
  QFERRY_SHARED(solved, Real[solved_abreast][panel_rows]);
  const std::int64_t order = factors.first.rows;
  const std::int64_t index = blockIdx.x / teams % factors.count;
  const std::int64_t top = first + blockIdx.x / teams / factors.count * panel_rows;
  const int row = thread_index() % panel_rows;
  Real(&known)[panel_rows] = solved[thread_index() / panel_rows];
  const std::int64_t col = blockIdx.x % teams * solved_abreast + thread_index() / panel_rows;
  const BatchMember<Real> sides{right_sides, index};
  const bool has_col = col < right_sides.first.cols;
  const bool exists = has_col && top + row < order;

  const SquarePart<Real> beside{{factors, index}, order, top, first - panel_rows};
  const SquarePart<Real> diagonal{{factors, index}, top == first ? order : 0, top, top};
  Real value = exists ? sides(top + row, col) : 0;
  known[row] = has_col && first > 0 ? sides(first - panel_rows + row, col) : 0;
  beside.put(square);
  __syncthreads();
  Real share = 0;
#pragma unroll 16
  for (int k = 0; k < panel_rows; ++k) share += square[row][k] * known[k];
  value -= share;

  if (top == first) {
    __syncthreads();
    diagonal.put(square);
    __syncthreads();
    const Real inverse = exists ? 1 / square[row][row] : 0;
#pragma unroll 8
    for (int k = 0; k < panel_rows; ++k) {
      const Real entry = square[row][k];
      if (k == row) known[k] = value *= inverse;
      __syncthreads();
      if (k < row) value -= entry * known[k];
    }
  }
  if (exists) sides(top + row, col) = value;
}

/// With its rows, or else its columns, from the last to the first.
Batch reversed(Batch batch, bool rows) {
  Matrix& matrix = batch.first;
  std::int64_t& stride = rows ? matrix.row_stride : matrix.col_stride;
  matrix.data =
      static_cast<std::byte*>(matrix.data) + ((rows ? matrix.rows : matrix.cols) - 1) * stride *
                                                 static_cast<std::int64_t>(size_of(matrix.dtype));
  stride = -stride;
  return batch;
}

template <class Real>
void solve_in_panels(Stream& stream, const SolveSmall& args, std::int64_t teams) {
  const auto substitute_down = [&](const Batch& lower, const Batch& sides) {
    const std::int64_t order = lower.first.rows;
    for (std::int64_t first = 0; first < order; first += panel_rows) {
      const std::int64_t panels = first == 0 ? 1 : divide_up(order - first, panel_rows);
      launch(solve_next_panel<Real>, stream, panels * lower.count * teams, panel_threads, lower,
             sides, first, static_cast<unsigned>(teams));
    }
  };
  substitute_down(args.factors, args.right_sides);
  // Read from its last element to its first, the transpose is a lower triangle too.
  Batch transpose = reversed(reversed(args.factors, true), false);
  std::swap(transpose.first.row_stride, transpose.first.col_stride);
  substitute_down(transpose, reversed(args.right_sides, true));
}

void solve_small(Stream& stream, const SolveSmall& args) {
  const std::int64_t teams = divide_up(args.right_sides.first.cols, solved_abreast);
  const int lane_bits = bits_for(args.factors.first.rows);
  visit_precision(args.factors.first.dtype, [&]<class Real>(Real /*zero*/) {
    if (args.factors.first.rows > max_threads) return solve_in_panels<Real>(stream, args, teams);
    const int threads = std::max(min_threads, 1 << lane_bits);
    launch(solve_by_rows<Real>, stream, divide_up(args.factors.count * teams, threads >> lane_bits),
           threads, args.factors, args.right_sides, teams, lane_bits);
  });
}

const Registration cholesky_solve_kernels{solve_small};

}  // namespace

}  // namespace qferry::hal::gpu
