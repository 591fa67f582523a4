#include "core/hal/sort.hpp"

#include <algorithm>
#include <numeric>

#include "backends/cpu/kernels.hpp"

namespace qferry::hal::cpu {
namespace {

/// Sorts the positions, whose own order breaks ties, and so needs no workspace.
void sort_pairs(const SortPairs& args) {
  const Span<std::uint32_t> order = args.sorted_values;
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
    return std::pair{args.keys[a], a} < std::pair{args.keys[b], b};
  });
  for (std::size_t i = 0; i < order.size(); ++i) {
    args.sorted_keys[i] = args.keys[order[i]];
    order[i] = args.values[order[i]];
  }
}

void inclusive_sum(const InclusiveSum& args) {
  std::partial_sum(args.terms.begin(), args.terms.end(), args.sums.begin());
}

const Registration sort_kernels{sort_pairs, inclusive_sum};

}  // namespace
}  // namespace qferry::hal::cpu
