// What the front ends need beyond qferry/cholesky.hpp. All of these check their arguments.
#pragma once

#include "core/linalg/matrices.hpp"
#include "qferry/cholesky.hpp"

namespace qferry::detail {

struct Factoring {
  MatricesState source;
  /// The source itself or, if the other triangle is cleared, new memory of its shape.
  MatricesState target;
  Triangle triangle;
  bool clears_other;
  double ridge = 0;
};

/// `info` is an int32 for each matrix, one after another, that the stream's kernels can write.
std::shared_ptr<const CompletionState> factor(const Stream& stream, Factoring job,
                                              const ViewState& info);

/// A column for the `info` of matrices that have passed factor()'s checks.
[[nodiscard]] Array new_info(const Stream& stream, const MatricesState& matrices);

std::shared_ptr<const CompletionState> solve(const Stream& stream, MatricesState factors,
                                             const MatricesState& right_sides,
                                             std::optional<Triangle> named);

[[nodiscard]] Array log_determinants(const Stream& stream, const MatricesState& factors);

}  // namespace qferry::detail
