#include "backends/gpu/grid/sort.hpp"

#include "backends/gpu/kernels.hpp"
#include "backends/gpu/runtime/stream.hpp"
#include "core/hal/sort.hpp"
#include "vendor_sort.cuh"

namespace qferry::hal::gpu {
namespace {

// Without a workspace, the vendors' calls queue nothing and give the size that they need.

std::size_t call_sort(Stream& stream, const SortPairs& args, std::size_t count) {
  const vendor::DeviceScope scope{as_gpu(stream).ordinal()};
  std::size_t bytes = args.workspace.size();
  check(vendor::sort_pairs(args.workspace.data(), bytes, args.keys.data(), args.sorted_keys.data(),
                           args.values.data(), args.sorted_values.data(), static_cast<int>(count),
                           args.bits, as_gpu(stream).native()),
        "sorting");
  return bytes;
}

std::size_t call_scan(Stream& stream, const InclusiveSum& args, std::size_t count) {
  const vendor::DeviceScope scope{as_gpu(stream).ordinal()};
  std::size_t bytes = args.workspace.size();
  check(vendor::inclusive_sum(args.workspace.data(), bytes, args.terms.data(), args.sums.data(),
                              static_cast<int>(count), as_gpu(stream).native()),
        "scanning");
  return bytes;
}

void sort(Stream& stream, const SortPairs& args) { call_sort(stream, args, args.keys.size()); }
void scan(Stream& stream, const InclusiveSum& args) { call_scan(stream, args, args.terms.size()); }

const Registration sort_kernels{sort, scan};

}  // namespace

std::size_t sort_workspace(Stream& stream, std::size_t count, int bits) {
  return std::max<std::size_t>(1, call_sort(stream, {{}, {}, {}, {}, bits, {}}, count));
}

std::size_t scan_workspace(Stream& stream, std::size_t count) {
  return std::max<std::size_t>(1, call_scan(stream, {}, count));
}

}  // namespace qferry::hal::gpu
