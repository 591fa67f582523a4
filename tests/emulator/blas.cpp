// The vendors' BLAS and solver, as plain loops in the stream's order. A build makes two libraries
// of this, under the file names that the backend looks for.
#include <climits>
#include <cmath>
#include <complex>
#include <numeric>

#include "tests/emulator/machine.hpp"
#include "vendor_blas.hpp"

namespace emulator {

struct Handle {
  int device;
  Queue* stream;
};

namespace {

namespace vendor = qferry::hal::gpu::vendor;

template <class T>
struct Panel {
  T& operator()(std::int64_t row, std::int64_t col) const {
    return is_transposed ? data[col + row * lead] : data[row + col * lead];
  }

  T* data;
  int lead;
  bool is_transposed = false;
};

int create(Handle** handle) {
  const Call call;
  static auto* const handles = new std::deque<Handle>;
  *handle = &handles->emplace_back(Call::device(), nullptr);
  return 0;
}

int set_stream(Handle* handle, Queue* stream) {
  handle->stream = stream;
  return 0;
}

int enqueue(const Handle* handle, std::function<void()> work) {
  Call call;
  Call::require_current(handle->device);
  call.enqueue_once(call.own_queue(handle->stream), "library", std::move(work));
  return 0;
}

/// C = A^H B, in the only form that the backend asks for.
template <class T, class Scale>
int multiply(Handle* handle, int rows, int cols, int inner, Scale alpha, Panel<const T> a,
             Panel<const T> b, Scale beta, Panel<T> c, bool only_upper) {
  if (a.lead < inner || b.lead < inner || c.lead < rows) fail("a leading dimension is too short");
  return enqueue(handle, [=] {
    for (int col = 0; col < cols; ++col) {
      for (int row = 0; row < (only_upper ? col + 1 : rows); ++row) {
        T sum{};
        for (int k = 0; k < inner; ++k) {
          if constexpr (std::is_floating_point_v<T>) {
            sum += a(k, row) * b(k, col);
          } else {
            sum += std::conj(a(k, row)) * b(k, col);
          }
        }
        c(row, col) = beta == Scale{} ? alpha * sum : alpha * sum + beta * c(row, col);
      }
    }
  });
}

template <class T>
constexpr int adjoint = std::is_floating_point_v<T> ? vendor::transposed : vendor::conjugated;

template <class T>
int gemm(Handle* handle, int of_a, int of_b, int rows, int cols, int inner, const T* alpha,
         const T* a, int lda, const T* b, int ldb, const T* beta, T* c, int ldc) {
  if (of_a != adjoint<T> || of_b != vendor::as_it_is) fail("this gemm is not emulated");
  return multiply<T>(handle, rows, cols, inner, *alpha, {a, lda}, {b, ldb}, *beta, {c, ldc}, false);
}

[[maybe_unused]] int gemm_of_bytes(Handle* handle, int of_a, int of_b, int rows, int cols,
                                   int inner, const int* alpha, const std::int8_t* a, int a_type,
                                   int lda, const std::int8_t* b, int b_type, int ldb,
                                   const int* beta, int* c, int c_type, int ldc, int arithmetic,
                                   int /*algorithm*/) {
  if (of_a != vendor::transposed || of_b != vendor::as_it_is || a_type != vendor::of_int8 ||
      b_type != a_type || c_type != vendor::of_int32 || arithmetic != vendor::in_int32 ||
      *alpha != 1 || *beta != 0)
    fail("this gemm is not emulated");
  if (lda < inner || ldb < inner || ldc < rows) fail("a leading dimension is too short");
  const auto addresses = reinterpret_cast<std::uintptr_t>(a) | reinterpret_cast<std::uintptr_t>(b);
  if ((addresses | lda | ldb) % 4 != 0) fail("columns of int8 must start at whole words");
  return enqueue(handle, [=] {
    for (std::int64_t col = 0; col < cols; ++col) {
      for (std::int64_t row = 0; row < rows; ++row)
        c[row + col * ldc] =
            std::inner_product(a + row * lda, a + row * lda + inner, b + col * ldb, 0);
    }
  });
}

template <class T, class Real = decltype(std::real(T{}))>
int herk(Handle* handle, int triangle, int of_a, int order, int inner, const Real* alpha,
         const T* a, int lda, const Real* beta, T* c, int ldc) {
  if (of_a != adjoint<T> || triangle != vendor::upper) fail("this herk is not emulated");
  return multiply<T>(handle, order, order, inner, *alpha, {a, lda}, {a, lda}, *beta, {c, ldc},
                     true);
}

template <class T>
int trsm(Handle* handle, int side, int triangle, int of_a, int /*diagonal*/, int rows, int cols,
         const T* /*one*/, const T* a, int lda, T* b, int ldb) {
  // X A = B is the transpose of A^T X^T = B^T.
  const bool is_right = side == vendor::on_right;
  const Panel<const T> factor{a, lda, (of_a == vendor::transposed) != is_right};
  const Panel<T> x{b, ldb, is_right};
  const bool is_lower = (triangle == vendor::lower) != factor.is_transposed;
  const int order = is_right ? cols : rows;
  return enqueue(handle, [=] {
    const auto at = [&](int step) { return is_lower ? step : order - 1 - step; };
    for (int col = 0; col < (is_right ? rows : cols); ++col) {
      for (int i = 0; i < order; ++i) {
        for (int k = 0; k < i; ++k) x(at(i), col) -= factor(at(i), at(k)) * x(at(k), col);
        x(at(i), col) /= factor(at(i), at(i));
      }
    }
  });
}

/// cuSOLVER counts its workspace in elements, and hipSOLVER in bytes.
template <class T>
constexpr int workspace_unit = is_amd ? 1 : sizeof(T);

template <class T>
int workspace(Handle* /*handle*/, int /*triangle*/, int order, T* /*a*/, int /*lda*/, int* length) {
  *length = order * solver_bytes_a_row / workspace_unit<T>;
  return 0;
}

template <class T>
int potrf(Handle* handle, int triangle, int order, T* data, int lda, char* work, int length,
          int* info) {
  if (length * workspace_unit<T> < order * solver_bytes_a_row) fail("the workspace is too short");
  if (is_amd && std::int64_t{order - 1} * lda + order > INT_MAX)
    fail("rocSOLVER's index overflows");
  const Panel<T> a{data, lda, triangle == vendor::upper};
  return enqueue(handle, [=] {
    std::fill_n(work, length * workspace_unit<T>, '\xff');
    *info = 0;
    for (int col = 0; col < order && *info == 0; ++col) {
      for (int row = col; row < order; ++row) {
        for (int k = 0; k < col; ++k) a(row, col) -= a(row, k) * a(col, k);
      }
      if (a(col, col) <= 0) *info = col + 1;  // not for NaN, which some libraries let pass
      const T pivot = std::sqrt(a(col, col));
      for (int row = col; row < order && *info == 0; ++row)
        a(row, col) = row == col ? pivot : a(row, col) / pivot;
    }
  });
}

}  // namespace
}  // namespace emulator

#ifdef __HIP_PLATFORM_AMD__
#define BLAS(name) hipblas##name
#define SOLVER(name) hipsolverDn##name
#else
#define BLAS(name) cublas##name##_v2
#define SOLVER(name) cusolverDn##name
#endif

// The loader asks such a function's resolver for its address, which spares repeating the arguments.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define EXPORT_AS(symbol, ...)                                           \
  extern "C" auto* resolve_##symbol() { return &emulator::__VA_ARGS__; } \
  extern "C" [[gnu::ifunc("resolve_" #symbol)]] decltype(emulator::__VA_ARGS__) symbol
#define EXPORT(symbol, ...) EXPORT_AS(symbol, __VA_ARGS__)

EXPORT(BLAS(Create), create);
EXPORT(BLAS(SetStream), set_stream);
EXPORT(BLAS(Sgemm), gemm<float>);
EXPORT(BLAS(Dgemm), gemm<double>);
EXPORT(BLAS(Cgemm), gemm<std::complex<float>>);
EXPORT(BLAS(Zgemm), gemm<std::complex<double>>);
#ifndef __HIP_PLATFORM_AMD__
EXPORT(cublasGemmEx, gemm_of_bytes);
#endif
EXPORT(BLAS(Ssyrk), herk<float>);
EXPORT(BLAS(Dsyrk), herk<double>);
EXPORT(BLAS(Cherk), herk<std::complex<float>>);
EXPORT(BLAS(Zherk), herk<std::complex<double>>);
EXPORT(BLAS(Strsm), trsm<float>);
EXPORT(BLAS(Dtrsm), trsm<double>);
EXPORT(SOLVER(Create), create);
EXPORT(SOLVER(SetStream), set_stream);
EXPORT(SOLVER(Spotrf_bufferSize), workspace<float>);
EXPORT(SOLVER(Dpotrf_bufferSize), workspace<double>);
EXPORT(SOLVER(Spotrf), potrf<float>);
EXPORT(SOLVER(Dpotrf), potrf<double>);
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)
