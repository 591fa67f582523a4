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

// How a pair of samples comes to its fidelity, from `parts` real numbers of each at a time.

template <class Real>
struct QubitProduct {
  static constexpr int parts = 3;
  __device__ void add(const Real (&x)[parts], const Real (&y)[parts]) {
    product = times_fidelity(product, x[0] - y[0], x[1] - y[1], x[2] - y[2]);
  }
  [[nodiscard]] __device__ Real fidelity() const { return product; }
  Real product = 1;
};

template <class Real>
struct RealOverlap {
  static constexpr int parts = 1;
  __device__ void add(const Real (&x)[parts], const Real (&y)[parts]) { sum += x[0] * y[0]; }
  [[nodiscard]] __device__ Real fidelity() const { return sum * sum; }
  Real sum = 0;
};

template <class Real>
struct ComplexOverlap {
  static constexpr int parts = 2;
  __device__ void add(const Real (&x)[parts], const Real (&y)[parts]) {
    sum = plus_product(sum, {x[0], -x[1]}, {y[0], y[1]});
  }
  [[nodiscard]] __device__ Real fidelity() const { return real_overlap(sum, sum); }
  Complex<Real> sum = {};
};

template <class Real>
struct alignas(16) Abreast {
  Real value[held];
};

template <class Real, int Parts>
union SquareScratch {
  static constexpr int staged_parts = Parts == 3 ? 24 : 32;
  /// The left samples and the right ones.
  Abreast<Real> staged[2][staged_parts][abreast];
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

  [[nodiscard]] __device__ bool is_with_itself(int i, int j) const {
    return is_on_diagonal && i == j;
  }

  template <class Real>
  __device__ void store(const FidelityBlock& block, const Real (&values)[side][side + 1]) const {
    if (is_on_diagonal) {
      return write<Real>(block.values, row, col, rows, cols,
                         [&](int i, int j) { return values[max(i, j)][min(i, j)]; });
    }
    write<Real>(block.values, row, col, rows, cols, [&](int i, int j) { return values[i][j]; });
    if (block.mirror.rows == 0) return;
    write<Real>(block.mirror, col, row, cols, rows, [&](int j, int i) { return values[i][j]; });
  }

  /// Neighbouring threads take neighbouring places of a line.
  template <class Real, class ValueAt>
  __device__ static void write(const Matrix& matrix, std::int64_t first_line,
                               std::int64_t first_place, int lines, int places, ValueAt value_at) {
    const int line = thread_index() / side;
    const int place = thread_index() % side;
    if (place >= places) return;
    Real* at = static_cast<Real*>(matrix.data) + (first_line + line) * matrix.row_stride +
               (first_place + place) * matrix.col_stride;
#pragma unroll
    for (int done = 0; done < side;
         done += threads / side, at += threads / side * matrix.row_stride) {
      const Real value = value_at(done + line, place);
      if (done < lines - line) *at = value;
    }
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

/// `vectors` has a column for each sample. A complex row of it is two parts.
template <bool IsComplex, class Real, int Parts>
__device__ __forceinline__ void stage_vectors(const Matrix& vectors, int first_part, int parts_left,
                                              std::int64_t first_sample,
                                              Abreast<Real> (&staged)[Parts][abreast]) {
  constexpr int size = IsComplex ? 2 : 1;
  const int sample = thread_index() % side;
  const int part = thread_index() / side;
  if (first_sample + sample >= vectors.cols) parts_left = 0;
  const Real* at = static_cast<const Real*>(vectors.data) + part % size +
                   ((first_part + part) / size * vectors.row_stride + first_sample + sample) * size;
#pragma unroll
  for (int done = 0; done < Parts;
       done += threads / side, at += threads / side * vectors.row_stride)
    staged[done + part][sample / held].value[sample % held] = done < parts_left - part ? *at : 0;
}

template <class Real, template <class> class Pair>
__global__ void __launch_bounds__(threads, vendor::tuned_blocks(sizeof(Real) == 4 ? 4 : 2))
    pair_samples(Matrix left, Matrix right, FidelityBlock block) {
  constexpr int parts = Pair<Real>::parts;
  constexpr int staged_parts = SquareScratch<Real, parts>::staged_parts;
  QFERRY_SHARED(shared, SquareScratch<Real, parts>);
  const Square square{block};
  if (!square.is_needed) return;
  const int own[2] = {thread_index() / abreast, thread_index() % abreast};
  const int length = static_cast<int>(left.rows) * parts_of(left);

  Pair<Real> pairs[held * held];  // in two axes, nvcc 13.0 would initialise only the first row
#pragma unroll 1
  for (int first = 0; first < length; first += staged_parts) {
    stage_vectors<parts == 2>(left, first, length - first, square.row, shared.staged[0]);
    stage_vectors<parts == 2>(right, first, length - first, square.col, shared.staged[1]);
    __syncthreads();
    const int count = min(staged_parts, length - first);
#pragma unroll 2
    for (int part = 0; part < count; part += parts) {
      Real values[2][held][parts];
#pragma unroll
      for (int k = 0; k < 2 * parts; ++k) {
        const Abreast<Real> read = shared.staged[k / parts][part + k % parts][own[k / parts]];
#pragma unroll
        for (int i = 0; i < held; ++i) values[k / parts][i][k % parts] = read.value[i];
      }
#pragma unroll
      for (int i = 0; i < held * held; ++i) pairs[i].add(values[0][i / held], values[1][i % held]);
    }
    __syncthreads();
  }
#pragma unroll
  for (int k = 0; k < held * held; ++k) {
    const int i = own[0] * held + k / held;
    const int j = own[1] * held + k % held;
    shared.square[i][j] =
        settled_fidelity(pairs[k].fidelity(), k / held == k % held && square.is_with_itself(i, j));
  }
  __syncthreads();
  square.store(block, shared.square);
}

template <class Real>
__global__ void __launch_bounds__(threads) write_squares(Matrix overlaps, FidelityBlock block) {
  QFERRY_SHARED(values, Real[side][side + 1]);
  const Square square{block};
  if (!square.is_needed) return;
  const int j = thread_index() % side;
#pragma unroll
  for (int done = 0; done < side; done += threads / side) {
    const int i = done + thread_index() / side;
    const Real value =
        square.has(i, j) ? squared_overlap<Real>(overlaps, square.row + i, square.col + j) : 0;
    values[i][j] = settled_fidelity(value, square.is_with_itself(i, j));
  }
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
    launch(pair_samples<Real, QubitProduct>, stream, squares_of(args.block), threads, args.left,
           args.right, args.block);
  });
}

void direct_overlaps(Stream& stream, const DirectOverlaps& args) {
  visit_precision(args.left.dtype, [&]<class Real>(Real /*zero*/) {
    const bool is_real = args.left.dtype == dtype_of<Real>;
    launch(is_real ? pair_samples<Real, RealOverlap> : pair_samples<Real, ComplexOverlap>, stream,
           squares_of(args.block), threads, args.left, args.right, args.block);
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

const Registration fidelity_kernels{bloch_vectors, product_fidelities, direct_overlaps, unit_rows,
                                    square_overlaps};

}  // namespace

}  // namespace qferry::hal::gpu
