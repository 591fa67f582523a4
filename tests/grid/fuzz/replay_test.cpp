#include "tests/grid/fuzz/exercise.hpp"
#include "tests/grid/support.hpp"

namespace qferry::test {
namespace {

TEST(GridFuzz, RandomDamageIsRefusedOrHarmless) {
  std::mt19937 random{3};
  int accepted = 0;
  constexpr int tries = 1500;
  for (int i = 0; i < tries; ++i) {
    Bytes input(1 + 4 * (i % 4));
    for (std::byte& byte : input) byte = static_cast<std::byte>(random());
    accepted += exercise(input) ? 1 : 0;
  }
  EXPECT_GT(accepted, tries / 4);
  EXPECT_LT(accepted, tries - tries / 10);
}

}  // namespace
}  // namespace qferry::test
