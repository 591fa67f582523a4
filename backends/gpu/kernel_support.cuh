// What the GPU kernels share: launching, reading samples and writing states.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "backends/common/numbers.hpp"
#include "backends/gpu/runtime/stream.hpp"
#include "core/hal/encode.hpp"
#include "qferry/error.hpp"
#include "vendor_wave.cuh"

// Declares `name` in the block's shared memory, with a type such as float[2][32]. It is a macro so
// that the tests' emulated GPU can give each block a copy of its own.
#ifndef QFERRY_SHARED
#define QFERRY_SHARED(name, ...) __shared__ std::type_identity_t<__VA_ARGS__> name
#endif

namespace qferry::hal::gpu {

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

/// For a kernel whose blocks loop over the work.
inline constexpr std::int64_t max_looping_blocks = 1 << 20;

/// Whether neighbouring rows lie closer than neighbouring columns, as in Fortran.
constexpr bool is_column_major(const Matrix& matrix) {
  const auto size = [](std::int64_t stride) { return stride < 0 ? -stride : stride; };
  return matrix.rows > 1 && matrix.cols > 1 && size(matrix.row_stride) < size(matrix.col_stride);
}

/// The bits that count to `count`.
inline int bits_for(std::int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

/// Returns the launch's own error, where <<< >>> would mix it with one the host program left.
template <class... Params>
void launch(void (*kernel)(Params...), Stream& stream, std::int64_t blocks, int threads,
            std::type_identity_t<Params>... params) {
  if (blocks > vendor::max_blocks(threads)) {
    throw InvalidArgument{"too many rows for one call; encode them in batches"};
  }
  const vendor::DeviceScope scope{as_gpu(stream).ordinal()};
  std::array<void*, sizeof...(Params)> addresses{&params...};
  check(QFERRY_GPU(LaunchKernel)(QFERRY_KERNEL_ENTRY(kernel), dim3{static_cast<unsigned>(blocks)},
                                 dim3{static_cast<unsigned>(threads)}, addresses.data(), 0,
                                 as_gpu(stream).native()),
        "launching a kernel");
}

__device__ __forceinline__ int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ std::int64_t block_index() { return blockIdx.x; }

__device__ __forceinline__ void report(StatusWord status, std::int64_t row, Fault fault) {
  const unsigned long long code = status_code(status.first_row + row, fault);
  // The plain read spares millions of bad rows the atomic, and the bus the write.
  if (*static_cast<volatile unsigned long long*>(status.worst) < code &&
      atomicMax(status.worst, code) == 0) {
    *status.raised = 1;
  }
}

/// exp(i angle).
struct UnitAt {
  __device__ __forceinline__ Complex<double> operator()(double angle) const {
    Complex<double> point;
    sincos(angle, &point.im, &point.re);
    return point;
  }
};

/// Divides a number below 2^20 / divisor with one multiplication.
struct Divider {
  constexpr explicit Divider(int by) : divisor{by}, inverse{((1U << 20) + by - 1) / by} {}
  [[nodiscard]] __device__ int quotient(int number) const {
    return static_cast<int>(static_cast<unsigned>(number) * inverse >> 20);
  }
  [[nodiscard]] __device__ int remainder(int number) const {
    return number - quotient(number) * divisor;
  }
  int divisor;
  unsigned inverse;
};

/// Numbers the items of some rows in the order in which they lie.
struct SampleOrder {
  __device__ SampleOrder(const Matrix& samples, int rows, Divider items)
      : runs_down{is_column_major(samples)}, run{runs_down ? Divider{rows} : items} {}

  [[nodiscard]] __device__ int row(int index) const {
    return runs_down ? run.remainder(index) : run.quotient(index);
  }
  [[nodiscard]] __device__ int item(int index) const {
    return runs_down ? run.quotient(index) : run.remainder(index);
  }

  bool runs_down;
  Divider run;
};

template <int Threads, int Batch, class ColumnOf, class Use>
__device__ __forceinline__ void use_sample_batch(const Matrix& samples, std::int64_t first_row,
                                                 int first, int count, SampleOrder order,
                                                 ColumnOf column_of, Use use) {
  std::int64_t offsets[Batch];
#pragma unroll
  for (int i = 0; i < Batch; ++i) {
    const int index = first + i * Threads < count ? first + i * Threads : first;
    offsets[i] =
        order.row(index) * samples.row_stride + column_of(order.item(index)) * samples.col_stride;
  }
  double values[Batch] = {};
  visit_scalars(samples.dtype, samples.data, [&](const auto* data) {
    data += first_row * samples.row_stride;
#pragma unroll
    for (int i = 0; i < Batch; ++i) values[i] = static_cast<double>(data[offsets[i]]);
  });
#pragma unroll
  for (int i = 0; i < Batch; ++i) {
    const int index = first + i * Threads;
    if (index < count) use(order.row(index), order.item(index), values[i]);
  }
}

/// Calls `use(row, item, value)` for the `items.divisor` values of each of `rows` real rows, spread
/// over the block. A thread with several has `Batch` loads in flight before it uses the first.
template <int Threads, int Batch, class ColumnOf, class Use>
__device__ __forceinline__ void for_each_sample(const Matrix& samples, std::int64_t first_row,
                                                int rows, Divider items, ColumnOf column_of,
                                                Use use) {
  const int count = rows * items.divisor;
  if (thread_index() >= count) return;
  const SampleOrder order{samples, rows, items};
  if (count <= Threads) {
    return use_sample_batch<Threads, 1>(samples, first_row, thread_index(), count, order, column_of,
                                        use);
  }
#pragma unroll 1
  for (int first = thread_index(); first < count; first += Batch * Threads)
    use_sample_batch<Threads, Batch>(samples, first_row, first, count, order, column_of, use);
}

/// The neighbouring amplitudes that one 16-byte store writes.
template <class Real>
struct alignas(16) Pack {
  static constexpr int bits = sizeof(Real) == 4 ? 1 : 0;
  static constexpr int size = 1 << bits;
  Complex<Real> amplitude[size];
};

/// The output. Any strides and alignment work; the usual ones get the widest accesses.
template <class Real>
struct States {
  explicit States(const Matrix& matrix)
      : data{static_cast<Real*>(matrix.data)},
        rows{matrix.rows},
        row_stride{matrix.row_stride},
        col_stride{matrix.col_stride},
        aligned{reinterpret_cast<std::uintptr_t>(data) % sizeof(Complex<Real>) == 0},
        packed{reinterpret_cast<std::uintptr_t>(data) % sizeof(Pack<Real>) == 0 &&
               (Pack<Real>::size == 1 || (col_stride == 1 && row_stride % 2 == 0))},
        dense{packed && col_stride == 1 && (rows == 1 || row_stride == matrix.cols)} {}

  [[nodiscard]] __device__ std::int64_t offset(std::int64_t row, std::int64_t col) const {
    return row * row_stride + col * col_stride;
  }

  /// A line of the cache that two blocks write costs more than one that a single block does.
  static constexpr int line_bytes = 128;
  static constexpr int line_size = line_bytes / sizeof(Complex<Real>);

  /// Whether a column may start within a line.
  [[nodiscard]] bool has_ragged_columns() const {
    return reinterpret_cast<std::uintptr_t>(data) % line_bytes != 0 || col_stride % line_size != 0;
  }

  /// How many amplitudes lie before a column's first in its line.
  [[nodiscard]] __device__ int lead_of_column(int col) const {
    const auto address = reinterpret_cast<std::uintptr_t>(data + 2 * offset(0, col));
    return static_cast<int>(address / sizeof(Complex<Real>) % line_size);
  }

  [[nodiscard]] __device__ int rows_from(std::int64_t first, int most) const {
    return rows - first < most ? static_cast<int>(rows - first) : most;
  }

  [[nodiscard]] __device__ Complex<Real> load(std::int64_t at) const {
    if (aligned) return reinterpret_cast<const Complex<Real>*>(data)[at];
    return {parts(at)[0], parts(at)[1]};
  }

  __device__ void store(std::int64_t at, Complex<Real> value) const {
    if (aligned) {
      reinterpret_cast<Complex<Real>*>(data)[at] = value;
    } else {
      parts(at)[0] = value.re;
      parts(at)[1] = value.im;
    }
  }

  __device__ void store(std::int64_t at, Pack<Real> pack) const {
    if (packed) {
      *reinterpret_cast<Pack<Real>*>(data + 2 * at) = pack;
      return;
    }
#pragma unroll
    for (int i = 0; i < Pack<Real>::size; ++i) store(at + i * col_stride, pack.amplitude[i]);
  }

  Real* data;
  std::int64_t rows;
  std::int64_t row_stride;
  std::int64_t col_stride;
  bool aligned;
  bool packed;
  bool dense;  // packed, with each row right behind the last

 private:
  // Volatile, or the compiler merges both branches above into the narrow one.
  [[nodiscard]] __device__ volatile Real* parts(std::int64_t at) const { return data + 2 * at; }
};

}  // namespace qferry::hal::gpu
