#include "tests/contract/hooks.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <list>

#include "backends/cpu/kernels.hpp"
#include "backends/gpu/kernels.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/staging.hpp"

namespace qferry {
namespace {

using detail::Wait;
using detail::wait_names;

/// Wait::count if there is none.
Wait omitted_wait() {
  const char* name = std::getenv("QFERRY_TEST_OMIT_WAIT");
  if (name == nullptr) return Wait::count;
  const auto* found = std::ranges::find(wait_names, name);
  if (found != wait_names.end()) return static_cast<Wait>(found - wait_names.begin());
  std::cerr << "no wait is named '" << name << "'; see core/runtime/waits.hpp\n";
  std::_Exit(2);
}

}  // namespace

void detail::Fence::order(const Stream& stream, const Event& after, Wait why) {
  static const Wait omitted = omitted_wait();
  if (why != omitted) backend_of(stream).wait(Internals::state(after));
}

void test::warm_lanes(std::span<const Stream> streams, std::size_t small_bytes,
                      std::size_t large_bytes) {
  // All at once, or they would share.
  std::list<detail::Fence> fences;
  for (const Stream& stream : streams) {
    detail::Staging& staging = *detail::state_of(stream.device()).staging;
    detail::Fence& fence = fences.emplace_back(stream);
    static_cast<void>(staging.lease(fence, small_bytes).memory());
    detail::Lane& lane = staging.lease(fence, large_bytes);
    static_cast<void>(lane.memory());
    fence.fork(lane.host_side());
    fence.fork(lane.device_side());
  }
}

test::KernelNames test::registered_kernels() {
  KernelNames names;
  for (const auto& [type, code] : hal::cpu::kernel_table()) names.cpu.emplace_back(type->name());
  for (const auto& [type, code] : hal::gpu::kernel_table()) names.gpu.emplace_back(type->name());
  return names;
}

}  // namespace qferry
