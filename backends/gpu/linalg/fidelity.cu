// A block makes a square of fidelities, 16 a thread, and turns it over in shared memory for the
// mirror. On the diagonal, the blocks above it have nothing to do.
#include "backends/common/linalg/fidelity.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/row_norm.cuh"
#include "core/hal/linalg.hpp"

namespace qferry::hal::gpu {
namespace {

constexpr int threads = 256;
constexpr int side = 64;
constexpr int abreast = 16;
constexpr int held = side / abreast;
constexpr int staged_parts = 3 * 8;

template <class Real>
union SquareScratch {
  struct {
    alignas(held * sizeof(Real)) Real left[staged_parts][side];
    alignas(held * sizeof(Real)) Real right[staged_parts][side];
  } vectors;
  Real square[side][side + 1];
};

struct Square {
  __device__ explicit Square(const FidelityBlock& block) {
    const auto across = static_cast<unsigned>((block.values.cols + side - 1) / side);
    row = std::int64_t{blockIdx.x / across} * side;
    col = std::int64_t{blockIdx.x % across} * side;
    rows = block.values.rows - row < side ? static_cast<int>(block.values.rows - row) : side;
    cols = block.values.cols - col < side ? static_cast<int>(block.values.cols - col) : side;
    is_needed = !block.is_diagonal || col <= row;
    is_on_diagonal = block.is_diagonal && col == row;
  }

  [[nodiscard]] __device__ bool has(int i, int j) const {
    return i < rows && j < cols && (!is_on_diagonal || j <= i);
  }

  /// Calls `use(line, place)`, with neighbouring threads on neighbouring places.
  template <class Use>
  __device__ static void for_each(Use use) {
#pragma unroll
    for (int line = 0; line < side; line += threads / side)
      use(line + thread_index() / side, thread_index() % side);
  }

  template <class Real>
  __device__ void store(const FidelityBlock& block, const Real (&values)[side][side + 1]) const {
    const auto write = [](const Matrix& matrix, std::int64_t i, std::int64_t j, Real value) {
      static_cast<Real*>(matrix.data)[i * matrix.row_stride + j * matrix.col_stride] = value;
    };
    for_each([&](int i, int j) {
      if (!has(i, j)) return;
      write(block.values, row + i, col + j,
            settled_fidelity(values[i][j], is_on_diagonal && i == j));
    });
    if (block.mirror.rows == 0) return;
    for_each([&](int j, int i) {
      if (!has(i, j) || (is_on_diagonal && i == j)) return;
      write(block.mirror, col + j, row + i, settled_fidelity(values[i][j], false));
    });
  }

  std::int64_t row;
  std::int64_t col;
  int rows;
  int cols;
  bool is_needed;
  bool is_on_diagonal;
};

std::int64_t squares_of(const FidelityBlock& block) {
  return divide_up(block.values.rows, side) * divide_up(block.values.cols, side);
}

template <class Real>
__global__ void __launch_bounds__(threads) write_bloch_vectors(EncodeArgs args, ProductMap map) {
  const std::int64_t count = args.samples.rows * args.qubits;
#pragma unroll 1
  for (std::int64_t i = block_index() * threads + thread_index(); i < count;
       i += std::int64_t{gridDim.x} * threads) {
    const std::int64_t qubit = i / args.samples.rows;
    const std::int64_t row = i - qubit * args.samples.rows;
    write_bloch_vector<Real>(args, map, row, static_cast<int>(qubit), UnitAt{},
                             [&](Fault fault) { report(args.status, row, fault); });
  }
}

template <class Real>
__device__ __forceinline__ void stage_vectors(const Matrix& vectors, std::int64_t first_part,
                                              std::int64_t first_sample,
                                              Real (&staged)[staged_parts][side]) {
  const std::int64_t sample = first_sample + thread_index() % side;
#pragma unroll
  for (int done = 0; done < staged_parts; done += threads / side) {
    const int part = done + thread_index() / side;
    staged[part][thread_index() % side] =
        sample < vectors.cols && first_part + part < vectors.rows
            ? static_cast<const Real*>(
                  vectors.data)[(first_part + part) * vectors.row_stride + sample]
            : 0;
  }
}

template <class Real>
__global__ void __launch_bounds__(threads)
    multiply_qubits(Matrix left, Matrix right, FidelityBlock block) {
  QFERRY_SHARED(shared, SquareScratch<Real>);
  const Square square{block};
  if (!square.is_needed) return;
  const int own_row = thread_index() / abreast * held;
  const int own_col = thread_index() % abreast * held;

  Real products[held][held];
#pragma unroll
  for (int i = 0; i < held * held; ++i) products[i / held][i % held] = 1;
#pragma unroll 1
  for (std::int64_t first = 0; first < left.rows; first += staged_parts) {
    stage_vectors(left, first, square.row, shared.vectors.left);
    stage_vectors(right, first, square.col, shared.vectors.right);
    __syncthreads();
#pragma unroll 1
    for (int part = 0; part < staged_parts && first + part < left.rows; part += 3) {
#pragma unroll
      for (int i = 0; i < held * held; ++i) {
        const auto gap = [&](int axis) {
          return shared.vectors.left[part + axis][own_row + i / held] -
                 shared.vectors.right[part + axis][own_col + i % held];
        };
        Real& product = products[i / held][i % held];
        product = times_fidelity(product, gap(0), gap(1), gap(2));
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < held * held; ++i)
    shared.square[own_row + i / held][own_col + i % held] = products[i / held][i % held];
  __syncthreads();
  square.store(block, shared.square);
}

template <class Real>
__global__ void __launch_bounds__(threads) write_squares(Matrix overlaps, FidelityBlock block) {
  QFERRY_SHARED(values, Real[side][side + 1]);
  const Square square{block};
  if (!square.is_needed) return;
  Square::for_each([&](int i, int j) {
    values[i][j] =
        square.has(i, j) ? squared_overlap<Real>(overlaps, square.row + i, square.col + j) : 0;
  });
  __syncthreads();
  square.store(block, values);
}

struct RowTeam {
  [[nodiscard]] __device__ double largest(double value) const {
    return reduce_lanes<true>(value, count, Larger{});
  }
  [[nodiscard]] __device__ double sum(double value) const {
    return reduce_lanes<true>(value, count, Sum{});
  }

  int own;
  int count;
  bool has_row;
};

template <class Real>
__global__ void __launch_bounds__(threads)
    write_unit_rows(EncodeArgs args, Padding padding, int lane_bits) {
  const std::int64_t row = (block_index() * threads + thread_index()) >> lane_bits;
  const int lanes = 1 << lane_bits;
  write_unit_row<Real>(args, padding, row,
                       RowTeam{thread_index() & (lanes - 1), lanes, row < args.samples.rows},
                       [&](Fault fault) { report(args.status, row, fault); });
}

void bloch_vectors(Stream& stream, const BlochVectors& args) {
  const std::int64_t blocks = divide_up(args.samples.rows * args.qubits, threads);
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    launch(write_bloch_vectors<Real>, stream, std::min(blocks, max_looping_blocks), threads, args,
           args.map);
  });
}

void product_fidelities(Stream& stream, const ProductFidelities& args) {
  visit_precision(args.left.dtype, [&]<class Real>(Real /*zero*/) {
    launch(multiply_qubits<Real>, stream, squares_of(args.block), threads, args.left, args.right,
           args.block);
  });
}

void unit_rows(Stream& stream, const UnitRows& args) {
  const int lane_bits = std::clamp(bits_for(args.samples.cols) - 2, 0, bits_for(threads));
  visit_precision(args.states.dtype, [&]<class Real>(Real /*zero*/) {
    launch(write_unit_rows<Real>, stream, divide_up(args.samples.rows, threads >> lane_bits),
           threads, args, args.padding, lane_bits);
  });
}

void square_overlaps(Stream& stream, const SquareOverlaps& args) {
  visit_precision(args.overlaps.dtype, [&]<class Real>(Real /*zero*/) {
    launch(write_squares<Real>, stream, squares_of(args.block), threads, args.overlaps, args.block);
  });
}

const Registration fidelity_kernels{bloch_vectors, product_fidelities, unit_rows, square_overlaps};

}  // namespace

}  // namespace qferry::hal::gpu
