// The kernels that come from a device's BLAS and LAPACK, once Device::load_blas() has returned.
#pragma once

#include "core/hal/kernel.hpp"
#include "qferry/cholesky.hpp"

namespace qferry::hal {

/// A column-major matrix that is not empty.
struct Panel {
  void* data;
  DType dtype;
  int rows;
  int cols;
  int lead;

  [[nodiscard]] Matrix matrix() const { return {data, dtype, rows, cols, 1, lead}; }
};

/// C = A^H B, or C plus that. On a device that has_byte_products, C may be int32 and the rest int8.
struct Gemm {
  Panel a;
  Panel b;
  Panel c;
  bool adds;

  static constexpr const char* name = "matrix product";
  void declare(Uses& uses) const { uses.reads(a.matrix(), b.matrix()).writes(c.matrix()); }
};

/// The same for A^H A, in C's upper triangle alone.
struct Herk {
  Panel a;
  Panel c;
  bool adds;

  static constexpr const char* name = "matrix product";
  void declare(Uses& uses) const { uses.reads(a.matrix()).writes(c.matrix()); }
};

/// Solves op(A) X = B or, on the right, X op(A) = B.
struct Trsm {
  Panel a;
  Triangle triangle;
  bool is_transposed;
  bool is_on_right;
  Panel b;

  static constexpr const char* name = "solve";
  void declare(Uses& uses) const { uses.reads(a.matrix()).writes(b.matrix()); }
};

struct Potrf {
  Panel a;
  Triangle triangle;
  /// One column, as long as Device::potrf_workspace() says.
  Matrix workspace;
  std::int32_t* info;

  static constexpr const char* name = "Cholesky";
  void declare(Uses& uses) const {
    uses.writes(a.matrix(), workspace, Region::of_bytes(info, sizeof *info));
  }
};

}  // namespace qferry::hal
