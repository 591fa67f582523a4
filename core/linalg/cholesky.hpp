#pragma once

#include "qferry/cholesky.hpp"

namespace qferry::detail {

/// As cholesky(), with LAPACK's `info` where the caller wants it.
Completion cholesky_in_place(const Stream& stream, const Matrices& matrices, const View& info,
                             Triangle triangle);

}  // namespace qferry::detail
