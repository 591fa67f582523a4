#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

TEST(Devices, OpenByName) {
  for (const Device device : tested_devices()) EXPECT_EQ(Device::open(device.name()), device);
  EXPECT_EQ(Device::open("auto"), Device::all().front());
  EXPECT_TRUE(Device::all().back().is_cpu());
  EXPECT_ERROR(Device::open("cuda:99"), DeviceError, "no device 'cuda:99'");
  EXPECT_ERROR(Device::open("check:4"), DeviceError, "check:0 to check:3");
  EXPECT_ERROR(Device::open("cuda:x"), InvalidArgument, "not a device name");
  EXPECT_ERROR(Device::open(""), InvalidArgument, "cpu");
}

TEST(Devices, TheCheckerIsNeverChosenUnasked) {
  const Device checker = Device::open("check");
  EXPECT_THAT(Device::all(), testing::Not(testing::Contains(checker)));
  EXPECT_FALSE(checker.is_cpu());
}

}  // namespace
}  // namespace qferry::test
