// For symmetric positive definite matrices of float32 or float64, in any layout. LAPACK's `n` and
// `lda` are the view's Shape{n, n} and Strides{1, lda}.
// Each call throws InvalidArgument for a wrong shape, type, pointer or device; OutOfMemory; and
// DeviceError, also if a library that matrices of more than 64 rows may need is not found.
#pragma once

#include <cstdint>
#include <optional>

#include "qferry/array.hpp"
#include "qferry/completion.hpp"
#include "qferry/matrices.hpp"
#include "qferry/stream.hpp"

namespace qferry {

/// LAPACK's `uplo`, by the view's own rows and columns: A = L L^T, or A = U^T U.
enum class Triangle : std::uint8_t { lower, upper };

/// Queues the replacing of each matrix's `triangle` by its factor, and leaves the other as it is.
/// Gives LAPACK's `info` as a column of int32, with a row for each matrix: 0, or the order of the
/// first leading minor that is not positive definite or not finite. That pivot becomes NaN.
/// `ridge` is added to each diagonal first.
[[nodiscard]] QFERRY_API Array cholesky(const Stream& stream, const Matrices& matrices,
                                        Triangle triangle = Triangle::lower, double ridge = 0);

/// The same into `factors`, which may be `matrices` themselves, with zeros in the other triangle.
/// `info` is a column of int32 without gaps.
[[nodiscard]] QFERRY_API Completion cholesky_into(const Stream& stream,
                                                  const ConstMatrices& matrices,
                                                  const Matrices& factors, const View& info,
                                                  Triangle triangle = Triangle::lower,
                                                  double ridge = 0);

/// Queues the replacing of each B, of n rows, by the X of A X = B. A single factor serves them all.
/// An Array of factors knows its triangle, and other memory's is by default the lower.
/// For a failed factor, wait() throws NotPositiveDefinite, here and below.
[[nodiscard]] QFERRY_API Completion cholesky_solve(const Stream& stream,
                                                   const ConstMatrices& factors,
                                                   const Matrices& right_sides,
                                                   std::optional<Triangle> triangle = std::nullopt);

/// Queues log(det A) into a column of the factors' type, with a row for each.
[[nodiscard]] QFERRY_API Array cholesky_logdet(const Stream& stream, const ConstMatrices& factors);

}  // namespace qferry
