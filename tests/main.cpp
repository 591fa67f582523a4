#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "core/runtime/waits.hpp"

int main(int argc, char** argv) {
  // Gates need streams with hardware queues of their own, and no kernel that loads on first use.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  setenv("GPU_MAX_HW_QUEUES", "32", 0);
  setenv("HIP_ENABLE_DEFERRED_LOADING", "0", 0);

  if (const char* name = std::getenv("QFERRY_TEST_OMIT_WAIT")) {
    using qferry::detail::wait_names;
    const auto* found = std::find(wait_names.begin(), wait_names.end(), name);
    if (found == wait_names.end()) {
      std::cerr << "no wait is named '" << name << "'; see core/runtime/waits.hpp\n";
      return 2;
    }
    qferry::detail::omit_wait(static_cast<qferry::detail::Wait>(found - wait_names.begin()));
  }
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
