// A team of lanes factors one small matrix in registers. Each lane holds a row of either half, so
// that a value read from shared memory, which is the limit, serves two rows. The triangle passes
// through there too, so that any layout is read and written along its lines.
#include "backends/common/linalg/cholesky.hpp"
#include "backends/gpu/kernel_support.cuh"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/linalg/cholesky.hpp"
#include "core/hal/linalg.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int threads = 64;

/// A team's shared memory. `Size` is the matrix's order or more.
template <class Real, int Size>
struct alignas(16) Workbench {
  static constexpr int lanes = Size / 2;

  __device__ static int lane() { return thread_index() % lanes; }
  /// Triangular numbers differ in their low bits, which spreads a column over the banks.
  __device__ Real& at(int row, int col) { return triangle[row * (row + 1) / 2 + col]; }

  Real columns[2][Size];  // two, so that one barrier a step is enough
  Real triangle[Size * (Size + 1) / 2];
  int good_pivots;
};

/// A matrix's rows, or its columns if that makes neighbours of the places along one.
template <class Real>
struct Lines {
  __device__ Lines(const Batch& batch, std::int64_t index)
      : Lines{BatchMember<Real>{batch, index}} {}
  __device__ explicit Lines(const BatchMember<Real>& matrix)
      : are_rows{matrix.runs_along_rows()},
        data{matrix.data},
        across{are_rows ? matrix.row_stride : matrix.col_stride},
        along{are_rows ? matrix.col_stride : matrix.row_stride} {}

  [[nodiscard]] __device__ bool is_lower(int line, int place) const {
    return are_rows ? place <= line : place >= line;
  }
  template <int Size>
  __device__ Real& on(Workbench<Real, Size>& bench, int line, int place) const {
    return are_rows ? bench.at(line, place) : bench.at(place, line);
  }

  bool are_rows;
  Real* data;
  std::int64_t across;
  std::int64_t along;
};

/// Past `order` it makes the identity.
template <class Real, int Size>
__device__ __forceinline__ void load(Workbench<Real, Size>& bench, const Lines<Real>& lines,
                                     int order) {
  constexpr int batch = Size < 32 ? Size : 32;
  const int places[2] = {bench.lane(), bench.lane() + bench.lanes};
  const Real* next[2] = {lines.data + places[0] * lines.along,
                         lines.data + places[1] * lines.along};
#pragma unroll 1
  for (int first = 0; first < Size; first += batch) {
    Real values[batch][2];
#pragma unroll
    for (int i = 0; i < 2 * batch; ++i) {
      const int line = first + i / 2;
      const int place = places[i % 2];
      const bool exists = lines.is_lower(line, place) && line < order && place < order;
      values[i / 2][i % 2] = exists ? *next[i % 2] : static_cast<Real>(line == place);
      next[i % 2] += lines.across;
    }
#pragma unroll
    for (int i = 0; i < 2 * batch; ++i) {
      if (lines.is_lower(first + i / 2, places[i % 2]))
        lines.on(bench, first + i / 2, places[i % 2]) = values[i / 2][i % 2];
    }
  }
}

template <class Real, int Size>
__device__ __forceinline__ void store(Workbench<Real, Size>& bench, const Lines<Real>& lines,
                                      int order, bool clears_upper) {
  const int places[2] = {bench.lane(), bench.lane() + bench.lanes};
  Real* next[2] = {lines.data + places[0] * lines.along, lines.data + places[1] * lines.along};
#pragma unroll 4
  for (int line = 0; line < order; ++line) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const bool is_lower = lines.is_lower(line, places[half]);
      const Real value = is_lower ? lines.on(bench, line, places[half]) : 0;
      if (places[half] < order && (is_lower || clears_upper)) *next[half] = value;
      next[half] += lines.across;
    }
  }
}

/// Eliminates the last `Width` columns, and leaves each pivot on the diagonal. A row moves up by
/// one register in each step, so that the loop's code need not know the step. It narrows in stages.
template <int Width, class Real, int Size>
__device__ __forceinline__ void eliminate(Workbench<Real, Size>& bench, int order,
                                          Real (&top)[Size / 2], Real (&bottom)[Size]) {
  constexpr int steps = Size / (Size < 16 ? 2 : 4);
  constexpr int top_width = Width - Size / 2;
  const int top_row = bench.lane();
  const int bottom_row = top_row + bench.lanes;
  const int end = Size - Width + steps < order ? Size - Width + steps : order;
#pragma unroll 1
  for (int k = Size - Width; k < end; ++k) {
    Real* column = bench.columns[k % 2];
    if constexpr (top_width > 0) column[(top_row - k) & (Size - 1)] = top[0];
    column[(bottom_row - k) & (Size - 1)] = bottom[0];
    vendor::sync_wave();
    const Real inverse = rsqrt(column[0]);
    const auto keep = [&](int row, Real value) {
      if (row >= k) bench.at(row, k) = row == k ? value : value * inverse;
      return value * inverse * inverse;
    };
    const Real top_multiple = top_width > 0 ? keep(top_row, top[0]) : 0;
    const Real bottom_multiple = keep(bottom_row, bottom[0]);
#pragma unroll
    for (int j = 1; j < Width; ++j) {
      if (j < top_width) top[j - 1] = top[j] - top_multiple * column[j];
      bottom[j - 1] = bottom[j] - bottom_multiple * column[j];
    }
  }
  if constexpr (Width > steps) eliminate<Width - steps>(bench, order, top, bottom);
}

template <class Real, int Size>
__global__ void __launch_bounds__(threads) factor_in_registers(FactorSmall args) {
  constexpr int lanes = Size / 2;
  QFERRY_SHARED(benches, Workbench<Real, Size>[threads / lanes]);
  Workbench<Real, Size>& bench = benches[thread_index() / lanes];
  const std::int64_t index = (block_index() * threads + thread_index()) / lanes;
  const auto order = static_cast<int>(args.source.first.rows);
  const int lane = bench.lane();
  // Teams past the last matrix only keep the others company at the barriers.
  const bool exists = index < args.source.count;

  if (lane == 0) bench.good_pivots = order;
  load(bench, {args.source, index}, exists ? order : 0);
  vendor::sync_wave();
  Real top[lanes];
  Real bottom[Size];
#pragma unroll
  for (int col = 0; col < Size; ++col) {
    if (col < lanes) top[col] = col <= lane ? bench.at(lane, col) : 0;
    bottom[col] = col <= lane + lanes ? bench.at(lane + lanes, col) : 0;
  }
  eliminate<Size>(bench, order, top, bottom);

#pragma unroll 1
  for (int row = lane; row < order; row += lanes) {
    if (!is_good_pivot(bench.at(row, row))) atomicMin(&bench.good_pivots, row);
    bench.at(row, row) = root_of_pivot(bench.at(row, row));
  }
  vendor::sync_wave();
  if (!exists) return;
  if (lane == 0) args.info[index] = bench.good_pivots < order ? bench.good_pivots + 1 : 0;
  store(bench, {args.target, index}, order, args.clears_upper);
}

template <class Real, int Size>
void factor_by_teams(Stream& stream, const FactorSmall& args) {
  if constexpr (Size > 4) {
    if (args.source.first.rows <= Size / 2) return factor_by_teams<Real, Size / 2>(stream, args);
  }
  launch(factor_in_registers<Real, Size>, stream,
         divide_up(args.source.count, threads / (Size / 2)), threads, args);
}

void factor_small(Stream& stream, const FactorSmall& args) {
  if (const std::int64_t order = args.source.first.rows; order > max_small_order) {
    order <= max_order_by_rows ? factor_by_rows(stream, args) : factor_tiled(stream, args);
    if (args.clears_upper) launch_kernel(stream, Kernel{ClearUpper{{args.target}}});
    return;
  }
  visit_precision(args.source.first.dtype, [&]<class Real>(Real /*zero*/) {
    factor_by_teams<Real, max_small_order>(stream, args);
  });
}

const Registration cholesky_small_kernels{factor_small};

}  // namespace

}  // namespace qferry::hal::gpu
