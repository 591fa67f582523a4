#include "tests/support/gate.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>

#include "core/runtime/internals.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

/// Never reused, because a stream may reach its gate long after the test has ended.
GateFlags* new_flags(Device device) {
  constexpr std::size_t count = 1 << 14;
  static std::array<GateFlags, count> for_host{};
  static std::atomic<std::size_t> used{0};
  GateFlags* flags = &for_host.at(used++);
  if (!is_gpu(device)) return flags;
  static auto* const for_gpus = static_cast<GateFlags*>(
      detail::backend_of(device).allocate_permanent(sizeof for_host, hal::Placement::pinned));
  return for_gpus + (flags - for_host.data());
}

void wait_on_host(GateFlags* flags) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{gate_seconds};
  while (std::atomic_ref{flags->opened} == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      return std::atomic_ref{flags->timed_out}.store(1);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

}  // namespace

Gate::Gate(const Stream& stream) : flags_{new_flags(stream.device())} {
#ifdef QFERRY_TEST_GPU
  // A host task would also hold up the other streams' tasks.
  if (is_gpu(stream.device())) {
    launch_gate_kernel(stream, flags_);
    return;
  }
#endif
  const auto nothing = hal::Region::of_bytes(nullptr, 0);
  detail::backend_of(stream.device())
      .run_on_host(detail::backend_of(stream), nothing, nothing,
                   [flags = flags_] { wait_on_host(flags); });
}

void Gate::open() {
  if (opener_.joinable()) opener_.join();
  std::atomic_ref{flags_->opened} = 1;
  EXPECT_EQ(std::atomic_ref{flags_->timed_out}.exchange(0), 0)
      << "something waited for a gated stream";
}

void Gate::open_soon() {
  opener_ = std::thread{[flags = flags_] {
    let_stray_work_run();
    std::atomic_ref{flags->opened} = 1;
  }};
}

bool Gate::is_open() const { return std::atomic_ref{flags_->opened} != 0; }

void let_stray_work_run() { std::this_thread::sleep_for(std::chrono::milliseconds{50}); }

bool is_held(const Stream& stream) {
  const Event end = stream.record();
  // The checker starts work only when asked about it again.
  if (end.is_done() || end.is_done()) return false;  // NOLINT(misc-redundant-expression)
  let_stray_work_run();
  return !end.is_done();
}

}  // namespace qferry::test
