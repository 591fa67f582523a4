// The routines that core takes from a device's BLAS and LAPACK.
#pragma once

#include <cstdint>

#include "core/hal/device.hpp"
#include "qferry/cholesky.hpp"

namespace qferry::hal {

/// A column-major matrix that is not empty.
struct Panel {
  void* data;
  DType dtype;
  int rows;
  int cols;
  int lead;
};

/// Solves op(A) X = B or, on the right, X op(A) = B.
struct TriangularSystem {
  Panel a;
  Triangle triangle;
  bool is_transposed;
  bool is_on_right;
  Panel b;
};

/// The libraries are loaded on demand, so that a program that only encodes does not pay for them.
/// The routines only queue work.
class Blas : public Interface {
 public:
  /// Loads the libraries for all routines but potrf, or for all. Throws DeviceError.
  virtual void load(bool with_potrf) = 0;

  /// C = A^H B, or C plus that.
  virtual void gemm(Stream& stream, const Panel& a, const Panel& b, const Panel& c, bool adds) = 0;
  /// The same for A^H A, in C's upper triangle alone.
  virtual void herk(Stream& stream, const Panel& a, const Panel& c, bool adds) = 0;
  virtual void trsm(Stream& stream, const TriangularSystem& system) = 0;
  /// In elements.
  [[nodiscard]] virtual int potrf_workspace(Stream& stream, const Panel& a, Triangle triangle) = 0;
  /// The workspace is one column, and is not used if potrf_workspace() gave 0.
  virtual void potrf(Stream& stream, const Panel& a, Triangle triangle, const Panel& workspace,
                     std::int32_t* info) = 0;
};

}  // namespace qferry::hal
