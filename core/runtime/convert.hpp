// Host memory from one element type or layout to another, on the calling thread.
#pragma once

#include "core/base/region.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// The two have one shape, and any alignment. `to` is `from`, or else float32 or float64 for real
/// numbers, or int64 for integers.
void convert(const hal::Region& target, DType to, const hal::Region& source, DType from);
void convert(const ViewState& target, const ViewState& source);

/// The type that holds both, as nearly as float64 can. Unset if only one is complex.
[[nodiscard]] std::optional<DType> common_type(DType first, DType second);

}  // namespace qferry::detail
