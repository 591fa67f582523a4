#include "tests/support/gate.hpp"
#include "tests/support/vendor.hpp"
#include "vendor_wave.cuh"

namespace qferry::test {
namespace {

__global__ void spin(volatile GateFlags* flags) {
  constexpr long long cycles_per_second = 2'000'000'000;  // at most
  const long long start = clock64();
  while (flags->opened == 0) {
    if (clock64() - start > gate_seconds * cycles_per_second) {
      flags->timed_out = 1;
      return;
    }
  }
}

}  // namespace

void launch_gate_kernel(const Stream& stream, GateFlags* flags) {
  launch_own(spin, stream, 1, 1, flags);
}

}  // namespace qferry::test
