#include "core/runtime/frameworks.hpp"

namespace qferry::detail {

Frameworks& frameworks() {
  static Frameworks known;
  return known;
}

}  // namespace qferry::detail
