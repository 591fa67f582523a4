#include "tests/contract/hooks.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

TEST(Kernels, TheGpuBackendHasEachOfTheCpus) {
  const KernelNames names = registered_kernels();
  EXPECT_THAT(names.cpu, testing::Contains(testing::HasSubstr("Normalise")));
  if (names.gpu.empty()) GTEST_SKIP() << "needs a build with a GPU backend";
  EXPECT_THAT(names.gpu, testing::IsSupersetOf(names.cpu));
}

}  // namespace
}  // namespace qferry::test
