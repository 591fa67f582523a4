// What the CPU kernels share: sharing out work, reading samples and writing states.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

#include "backends/common/numbers.hpp"
#include "core/base/thread_pool.hpp"
#include "core/hal/encode.hpp"

#ifdef __clang__
#define QFERRY_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define QFERRY_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace qferry::hal::cpu {

#if defined(__x86_64__)
template <class Work>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_as_avx2(const Work& work) {
  work();
}
#endif

/// Runs `work`, compiled for the widest vectors that this processor has and we use.
template <class Work>
void run_vectorised(const Work& work) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    run_as_avx2(work);
  } else {
    work();
  }
  _mm_sfence();  // streaming stores are not ordered by the locks that follow
#else
  work();
#endif
}

/// Calls `work(row, first_col)` for each segment of 2^segment_qubits amplitudes, on all threads.
template <class Work>
void for_each_segment(std::int64_t rows, int qubits, int segment_qubits, const Work& work) {
  constexpr int piece_qubits = 16;  // enough work to hide the cost of handing it out
  const int split_qubits = qubits - segment_qubits;
  const std::int64_t grain = std::int64_t{1} << std::max(0, piece_qubits - segment_qubits);
  detail::parallel_for(rows << split_qubits, grain, [&](std::int64_t begin, std::int64_t end) {
    run_vectorised([&] {
      for (std::int64_t segment = begin; segment < end; ++segment) {
        const std::int64_t row = segment >> split_qubits;
        work(row, (segment - (row << split_qubits)) << segment_qubits);
      }
    });
  });
}

/// Calls `work(item)` for each of `count` small items, on all threads.
template <class Work>
void for_each_item(std::int64_t count, Work work) {
  detail::parallel_for(count, 4096, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t item = begin; item < end; ++item) work(item);
  });
}

inline void report(StatusWord status, std::int64_t row, Fault fault) {
  const unsigned long long code = status_code(status.first_row + row, fault);
  const std::atomic_ref worst{*status.worst};
  for (auto seen = worst.load(); seen < code;) {
    if (worst.compare_exchange_weak(seen, code)) return std::atomic_ref{*status.raised}.store(1);
  }
}

inline Complex<double> unit_at(double angle) { return {std::cos(angle), std::sin(angle)}; }

/// One whole row of real samples.
inline void read_row(const Matrix& samples, std::int64_t row, double* values) {
  visit_scalars(samples.dtype, samples.data, [&](const auto* data) {
    for (std::int64_t col = 0; col < samples.cols; ++col) {
      values[col] = static_cast<double>(data[row * samples.row_stride + col * samples.col_stride]);
    }
  });
}

/// Moves runs of one row's amplitudes between a local buffer and the states.
template <class Real>
class States {
 public:
  /// Output that will not be read again soon goes around the cache, which halves the traffic.
  States(const Matrix& matrix, bool is_final)
      : matrix_{matrix},
        streaming_{is_final && matrix.col_stride == 1 &&
                   matrix.rows * matrix.cols * element_bytes >= cached_bytes &&
                   reinterpret_cast<std::uintptr_t>(matrix.data) % 16 == 0 &&
                   matrix.row_stride * element_bytes % 16 == 0} {}

  /// For final output, `col` and `count` are even.
  void write(std::int64_t row, std::int64_t col, const Complex<Real>* values,
             std::int64_t count) const {
    char* target = at(row, col);
#if defined(__x86_64__)
    if (streaming_) {
      for (std::int64_t i = 0; i < count * element_bytes / 16; ++i) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(target) + i,
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(values) + i));
      }
      return;
    }
#endif
    if (matrix_.col_stride == 1) {
      std::memcpy(target, values, static_cast<std::size_t>(count * element_bytes));
      return;
    }
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(at(row, col + i), values + i, element_bytes);
  }

  void read(std::int64_t row, std::int64_t col, Complex<Real>* values, std::int64_t count) const {
    if (matrix_.col_stride == 1) {
      std::memcpy(values, at(row, col), static_cast<std::size_t>(count * element_bytes));
      return;
    }
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(values + i, at(row, col + i), element_bytes);
  }

 private:
  static constexpr std::int64_t element_bytes = sizeof(Complex<Real>);
  static constexpr std::int64_t cached_bytes = std::int64_t{8} << 20;

  [[nodiscard]] char* at(std::int64_t row, std::int64_t col) const {
    return static_cast<char*>(matrix_.data) +
           (row * matrix_.row_stride + col * matrix_.col_stride) * element_bytes;
  }

  Matrix matrix_;
  bool streaming_;
};

/// target[i] = source[i] * factor; the two are the same or do not overlap.
template <class Real>
void scale(Complex<Real>* target, const Complex<Real>* source, int count, Complex<Real> factor) {
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    const Real re = source[i].re;
    const Real im = source[i].im;
    target[i].re = re * factor.re + im * -factor.im;
    target[i].im = im * factor.re + re * factor.im;
  }
}

}  // namespace qferry::hal::cpu
