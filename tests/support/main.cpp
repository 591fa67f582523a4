#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "core/runtime/waits.hpp"
#include "tests/support/gate_settings.hpp"

int main(int argc, char** argv) {
  for (const auto& [name, value] : qferry::test::gate_settings) setenv(name, value, 0);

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
