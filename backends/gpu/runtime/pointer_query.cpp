#include "backends/gpu/runtime/pointer_query.hpp"

#include <algorithm>

#include "backends/gpu/runtime/vendor.hpp"
#include "qferry/error.hpp"

namespace qferry::hal::gpu {
namespace {

Extent extent_of(int ordinal, const char* begin, std::size_t bytes) {
  const vendor::DeviceScope scope{ordinal};
  for (std::size_t covered = 0;;) {
    const std::size_t left = vendor::bytes_left(begin + covered);
    if (left == 0) return covered == 0 ? Extent::unknown : Extent::outside;
    covered += left;
    if (covered >= bytes) return Extent::inside;
    // Virtual memory is reported one mapping at a time; anything else next door is a stranger's.
    if (!vendor::is_virtual_mapping(ordinal, begin + covered - 1) ||
        !vendor::is_virtual_mapping(ordinal, begin + covered)) {
      return Extent::outside;
    }
  }
}

}  // namespace

PointerFacts GpuPointerQuery::classify(const void* pointer, std::size_t bytes) {
  if (is_forked()) throw DeviceError{after_fork};
  const auto [kind, ordinal] = vendor::kind_of(pointer);
  if (kind == MemoryKind::pageable) return {};
  const Extent extent = extent_of(std::max(ordinal, 0), static_cast<const char*>(pointer), bytes);
  if (kind != MemoryKind::device) return {kind, extent};
  // A pool may still claim the addresses of its freed blocks, but they lie in no allocation.
  if (extent == Extent::unknown) return {};
  return {kind, extent, devices_.at(ordinal)};
}

}  // namespace qferry::hal::gpu
