// The vendor's runtime as a user's program calls it, for tests and benchmarks.
#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "backends/gpu/runtime/vendor.hpp"
#include "qferry/dlpack.hpp"

namespace qferry::test {

inline void require_success(QFERRY_GPU(Error_t) error, const char* action) {
  if (error != QFERRY_GPU(Success))
    throw std::runtime_error{action + std::string{": "} + QFERRY_GPU(GetErrorString)(error)};
}

template <class... Params>
void launch_own(void (*kernel)(Params...), const Stream& stream, std::int64_t blocks, int threads,
                std::type_identity_t<Params>... params) {
  int previous = 0;
  require_success(QFERRY_GPU(GetDevice)(&previous), "asking for the device");
  const int ordinal = dlpack::id_of(stream.device()).index;
  if (ordinal != previous) require_success(QFERRY_GPU(SetDevice)(ordinal), "choosing a device");
  std::array<void*, sizeof...(Params)> addresses{&params...};
  require_success(
      QFERRY_GPU(LaunchKernel)(QFERRY_KERNEL_ENTRY(kernel), dim3{static_cast<unsigned>(blocks)},
                               dim3{static_cast<unsigned>(threads)}, addresses.data(), 0,
                               static_cast<QFERRY_GPU(Stream_t)>(stream.native_handle())),
      "launching a kernel");
  if (ordinal != previous) require_success(QFERRY_GPU(SetDevice)(previous), "choosing a device");
}

}  // namespace qferry::test
