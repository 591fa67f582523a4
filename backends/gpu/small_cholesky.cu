// A team of threads takes one small matrix, with a row each. Its triangle passes through shared
// memory, so that any layout is read and written along its lines.
#include "backends/common/batches.hpp"
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/kernels.hpp"

namespace qferry::backend::gpu {
namespace {

#ifndef V_THREADS
#define V_THREADS 128
#endif
#ifndef V_STAGES
#define V_STAGES 4
#endif
#ifndef V_LOADS
#define V_LOADS 16
#endif
/// A team that may be wider than a wave has its block's barrier to itself.
template <int Size>
constexpr int threads = Size > 32 ? Size : V_THREADS;
/// A solve reads its factor once for this many columns.
constexpr int columns_a_team = 8;

/// `Size` is the matrices' order or more.
template <class Real, int Size>
class Team {
 public:
  static constexpr int per_block = threads<Size> / Size;

  __device__ explicit Team(std::int64_t rows) : order{static_cast<int>(rows)} {
    // Triangular numbers differ in their low bits, so neither a row nor a column has bank
    // conflicts.
    __shared__ Real triangles[per_block][Size * (Size + 1) / 2];
    triangle_ = triangles[in_block()];
  }

  __device__ static int lane() { return thread_index() % Size; }
  __device__ static int in_block() { return thread_index() / Size; }
  __device__ static std::int64_t number() { return block_index() * per_block + in_block(); }

  __device__ static void sync() {
    if constexpr (Size <= vendor::wave_size) {
      vendor::sync_wave();
    } else {
      __syncthreads();
    }
  }

  [[nodiscard]] __device__ Real& at(int row, int col) const {
    return triangle_[row * (row + 1) / 2 + col];
  }

  /// Past the order, or without a matrix, it makes the identity.
  __device__ void load(const BatchMember<Real>& matrix, bool has_matrix) const {
    constexpr int batch = Size < V_LOADS ? Size : V_LOADS;
    const Lines lines{matrix};
    const bool has_lane = has_matrix && lane() < order;
#pragma unroll 1
    for (int first = 0; first < Size; first += batch) {
      Real values[batch];
      const Real* next = lines.start + first * lines.step;
#pragma unroll
      for (int i = 0; i < batch; ++i, next += lines.step) {
        const bool exists = lines.is_lower(first + i) && first + i < order && has_lane;
        values[i] = exists ? *next : static_cast<Real>(first + i == lane());
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (lines.is_lower(first + i)) triangle_[lines.place(first + i)] = values[i];
      }
    }
    sync();
  }

  __device__ void store(const BatchMember<Real>& matrix, bool clears_upper) const {
    if (lane() >= order) return;
    const Lines lines{matrix};
    Real* next = lines.start;
#pragma unroll 4
    for (int line = 0; line < order; ++line, next += lines.step) {
      const bool is_lower = lines.is_lower(line);
      const Real value = is_lower ? triangle_[lines.place(line)] : 0;
      if (is_lower || clears_upper) *next = value;
    }
  }

  int order;

 private:
  /// A lane's element of each row, or of each column, whichever makes the lanes neighbours.
  struct Lines {
    __device__ explicit Lines(const BatchMember<Real>& matrix)
        : are_rows{matrix.runs_along_rows()},
          start{are_rows ? &matrix(0, lane()) : &matrix(lane(), 0)},
          step{are_rows ? matrix.row_stride : matrix.col_stride} {}

    [[nodiscard]] __device__ bool is_lower(int line) const {
      return are_rows ? lane() <= line : lane() >= line;
    }
    [[nodiscard]] __device__ int place(int line) const {
      return are_rows ? line * (line + 1) / 2 + lane() : lane() * (lane() + 1) / 2 + line;
    }

    bool are_rows;
    Real* start;
    std::int64_t step;
  };

  Real* triangle_;
};

/// Eliminates the last `Width` columns. A thread's row moves up by one register in each step, so
/// that the loop's code need not know the step. It narrows in stages as the columns run out.
template <int Width, class Real, int Size>
__device__ __forceinline__ void eliminate(const Team<Real, Size>& team, Real (&row)[Size],
                                          Real (&columns)[2][Size]) {
  constexpr int steps = Size < 16 ? Size : Size / V_STAGES;
  const int lane = team.lane();
  const int end = Size - Width + steps < team.order ? Size - Width + steps : team.order;
#pragma unroll 2
  for (int k = Size - Width; k < end; ++k) {
    Real* column = columns[k % 2];  // two, so that one barrier a step is enough
    column[(lane - k) & (Size - 1)] = row[0];
    team.sync();
    const Real inverse = rsqrt(column[0]);
    const Real entry = row[0] * inverse;
    if (lane >= k) team.at(lane, k) = lane == k ? row[0] : entry;
    const Real multiple = entry * inverse;
#pragma unroll
    for (int j = 1; j < Width; ++j) row[j - 1] = row[j] - multiple * column[j];
  }
  if constexpr (Width > steps) eliminate<Width - steps>(team, row, columns);
}

template <class Real, int Size>
__global__ void __launch_bounds__(threads<Size>) factor_matrices(FactorArgs args) {
  using Own = Team<Real, Size>;
  __shared__ struct alignas(16) Scratch {
    Real columns[2][Size];
    int good_pivots;
  } scratch[Own::per_block];
  Scratch& own = scratch[Own::in_block()];
  const Own team{args.source.first.rows};
  const int lane = Own::lane();
  // Teams past the last matrix only keep the others company at the barriers.
  const bool exists = Own::number() < args.source.count;

  if (lane == 0) own.good_pivots = team.order;
  team.load({args.source, Own::number()}, exists);
  Real row[Size];
#pragma unroll
  for (int col = 0; col < Size; ++col) row[col] = col <= lane ? team.at(lane, col) : 0;
  eliminate<Size>(team, row, own.columns);

  // The diagonal holds the pivots, whose roots are now taken exactly.
  const Real pivot = team.at(lane, lane);
  if (!is_good_pivot(pivot)) atomicMin(&own.good_pivots, lane);
  team.at(lane, lane) = is_good_pivot(pivot) ? std::sqrt(pivot) : not_a_number<Real>;
  team.sync();
  if (!exists) return;
  if (lane == 0) args.info[Own::number()] = own.good_pivots < team.order ? own.good_pivots + 1 : 0;
  team.store({args.target, Own::number()}, args.clears_upper);
}

template <class Real, int Size>
__global__ void __launch_bounds__(threads<Size>)
    solve_systems(Batch factors, Batch right_sides, std::int64_t teams_a_matrix) {
  using Own = Team<Real, Size>;
  __shared__ Real shared[Own::per_block][2][Size];
  Real(&solved)[2][Size] = shared[Own::in_block()];
  const Own team{factors.first.rows};
  const int lane = Own::lane();
  const std::int64_t index = Own::number() / teams_a_matrix;
  team.load({factors, index}, index < factors.count);
  const Real inverse = 1 / team.at(lane, lane);
  const BatchMember<Real> sides{right_sides, index};

#pragma unroll 1
  for (int i = 0; i < columns_a_team && i < right_sides.first.cols; ++i) {
    const std::int64_t col = (Own::number() - index * teams_a_matrix) * columns_a_team + i;
    const bool exists = index < factors.count && col < right_sides.first.cols && lane < team.order;
    Real value = exists ? sides(lane, col) : 0;
#pragma unroll 1
    for (int k = 0; k < team.order; ++k) {
      if (lane == k) solved[0][k] = value *= inverse;
      team.sync();
      if (lane > k) value -= team.at(lane, k) * solved[0][k];
    }
#pragma unroll 1
    for (int k = team.order - 1; k >= 0; --k) {
      if (lane == k) solved[1][k] = value *= inverse;
      team.sync();
      if (lane < k) value -= team.at(k, lane) * solved[1][k];
    }
    if (exists) sides(lane, col) = value;
  }
}

/// Calls `visit(zero, size)` with the type of the matrices, and the least team that holds one.
template <class Visit>
void visit_team(const Matrix& matrix, Visit visit) {
  visit_precision(matrix.dtype, [&](auto zero) {
    if (matrix.rows <= 4) return visit(zero, std::integral_constant<int, 4>{});
    if (matrix.rows <= 8) return visit(zero, std::integral_constant<int, 8>{});
    if (matrix.rows <= 16) return visit(zero, std::integral_constant<int, 16>{});
    if (matrix.rows <= 32) return visit(zero, std::integral_constant<int, 32>{});
    visit(zero, std::integral_constant<int, most_small_order>{});
  });
}

}  // namespace

void GpuCholeskyKernels::factor_small(Stream& stream, const FactorArgs& args) {
  visit_team(args.source.first, [&]<class Real, int Size>(
                                    Real /*zero*/, std::integral_constant<int, Size> /*size*/) {
    launch(factor_matrices<Real, Size>, stream,
           divide_up(args.source.count, Team<Real, Size>::per_block), threads<Size>, args);
  });
}

void GpuCholeskyKernels::solve_small(Stream& stream, const Batch& factors,
                                     const Batch& right_sides) {
  const std::int64_t teams = divide_up(right_sides.first.cols, columns_a_team);
  visit_team(factors.first,
             [&]<class Real, int Size>(Real /*zero*/, std::integral_constant<int, Size> /*size*/) {
               launch(solve_systems<Real, Size>, stream,
                      divide_up(factors.count * teams, Team<Real, Size>::per_block), threads<Size>,
                      factors, right_sides, teams);
             });
}

}  // namespace qferry::backend::gpu
