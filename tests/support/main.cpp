#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/support/gate_settings.hpp"

int main(int argc, char** argv) {
  for (const auto& [name, value] : qferry::test::gate_settings) setenv(name, value, 0);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
