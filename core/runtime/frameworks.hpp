#pragma once

#include "qferry/binding.hpp"

namespace qferry::detail {

/// What a binding has set. Call its functions with no lock held.
inline binding::Frameworks& frameworks() {
  static binding::Frameworks known;
  return known;
}

}  // namespace qferry::detail
