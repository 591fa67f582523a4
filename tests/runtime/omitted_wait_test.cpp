// Proves that the contract suite notices the loss of each wait in core.
#include <sys/wait.h>

#include <cstdlib>

#include "core/runtime/waits.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

class OmittedWait : public testing::TestWithParam<std::string_view> {};
INSTANTIATE_TEST_SUITE_P(Each, OmittedWait, testing::ValuesIn(detail::wait_names),
                         [](const auto& each) { return std::string{each.param}; });

TEST_P(OmittedWait, FailsTheContractSuite) {
  const ScratchFolder folder;
  // Without the variables by which a parent run would pass on its own shard or report file.
  const std::string command =
      "env -u GTEST_TOTAL_SHARDS -u GTEST_SHARD_INDEX -u GTEST_OUTPUT QFERRY_TEST_OMIT_WAIT=" +
      std::string{GetParam()} +
      " '" QFERRY_CONTRACT_TESTS "' --gtest_fail_fast --gtest_filter='On/Contract.*/check0' >'" +
      folder.path("log").string() + "' 2>&1";
  const int status = std::system(command.c_str());
  const std::string log = folder.read("log");
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 1) << log;
  EXPECT_THAT(log, testing::HasSubstr("[  FAILED  ] On/Contract.Rule"));
}

}  // namespace
}  // namespace qferry::test
