#pragma once

#include "backends/gpu/runtime/vendor.hpp"
#include "tests/support/gate.hpp"
#include "tests/support/words.hpp"

namespace qferry::test {

#define ASSERT_GPU(call) ASSERT_EQ(static_cast<int>(call), 0)

/// qferry inside a program that calls the vendor's runtime itself.
class GpuProgram : public testing::Test {
 protected:
  void SetUp() override {
    if (device.is_cpu())
      GTEST_SKIP() << "needs a GPU: there is no " << hal::gpu::vendor::name << " device";
    ASSERT_GPU(QFERRY_GPU(SetDevice)(0));
  }

  /// Uses sample_bytes of `memory` as each argument that takes a foreign pointer.
  void expect_accepted(void* memory, std::optional<Device> place) {
    const View values{memory, DType::float64, samples.shape, {4, 1}, place};
    queue_copy(stream, samples, values);
    EXPECT_TRUE(matches_oracle(encode(stream, values, Angle{}), samples, "angle"));
    Rows<double> back{samples.shape};
    queue_copy(stream, values, host_view(back.values.data(), back.shape));
    EXPECT_EQ(back.values, samples.values);

    const View states{memory, DType::complex128, {8, 16}, {16, 1}, place};
    back.shape.rows = 8;
    encode_into(stream, back, states, Angle{}).wait();
    EXPECT_TRUE(matches_oracle(Array{stream, states}, back, "angle"));
  }

  ConstView view_of(const void* memory) {
    return device_view(device, static_cast<const double*>(memory), samples.shape);
  }

  Device device = Device::best();
  Stream stream{device};
  std::mt19937_64 random{7};
  Rows<double> samples = random_samples(random, "angle", 64, 4);
  std::size_t sample_bytes = samples.values.size() * sizeof(double);
};

}  // namespace qferry::test
