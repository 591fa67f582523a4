#include <string>
#include <vector>

#include "tests/support/support.hpp"

namespace {
thread_local std::vector<std::string> ranges;
}

// Stand in for ROCTx, which the library uses if the program has it.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int roctxRangePushA(const char* name) {
  ranges.emplace_back(name);
  return 0;
}
extern "C" int roctxRangePop() {
  ranges.emplace_back("end");
  return 0;
}
// NOLINTEND(readability-identifier-naming)

namespace qferry::test {
namespace {

TEST(Hip, CallsAreProfilerRanges) {
  const Stream stream{Device::best()};
  ranges.clear();
  stream.sync();
  EXPECT_THAT(ranges, testing::ElementsAre("qferry::wait", "end"));
}

TEST(Hip, WithNoGpuTheCpuServesAndAskingForOneSaysWhy) {
  if (!Device::best().is_cpu()) GTEST_SKIP() << "only for a machine with no GPU";
  EXPECT_ERROR(Device::open("hip"), DeviceError, "HIP finds no GPU");
  const Rows<double> samples{{1, 2}, {0.5, 2}};
  EXPECT_TRUE(matches_oracle(encode(Stream{Device::best()}, samples, Angle{}), samples, "angle"));
}

}  // namespace
}  // namespace qferry::test
