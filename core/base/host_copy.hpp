#pragma once

#include "core/base/region.hpp"

namespace qferry::detail {

/// Copies between two regions of host memory with one shape, on all threads.
void copy_elements(const hal::Region& target, const hal::Region& source);

}  // namespace qferry::detail
