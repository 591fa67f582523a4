// The blocks of a long amplitude row wait for each other's sums, whether or not those get to run.
#include "tests/support/graph.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(LongRows);

TEST_P(LongRows, OnManyStreamsAtOnceKeepTheirBits) {
  if (!is_gpu(device)) GTEST_SKIP() << "only a GPU's blocks wait for each other";
  const bool is_real = !is_emulated(device);
  for (const int qubits : {15, is_real ? 20 : 17}) {
    auto samples = random_samples(random, "amplitude", is_real ? 1 << (22 - qubits) : 2, qubits);
    samples.at(1, 20'000) = 1e30;  // one part sets the scale for all
    const Array rows{stream, samples.as<float>()};
    const Array alone = encode(stream, rows, Amplitude{});
    ASSERT_TRUE(matches_oracle(alone, samples, "amplitude"));

    std::vector<Stream> streams;
    while (streams.size() < (is_real ? 24U : 3U)) streams.emplace_back(device);
    // Halving keeps the states' bits, unless a block takes another stream's sum.
    std::vector<std::pair<Array, Array>> jobs;
    for (const Stream& own : streams) {
      for (double& value : samples.values) value /= 2;
      jobs.emplace_back(Array{own, samples.as<float>()}, Array{own, alone.shape(), alone.dtype()});
    }
    for (int round = 0; round < (is_real ? 50 : 1); ++round) {
      for (const auto& [from, to] : jobs)
        static_cast<void>(encode_into(to.stream(), from, to, Amplitude{}));
    }
    const auto expected = read_states(alone).values;
    for (const auto& job : jobs) ASSERT_TRUE(same_bits(read_states(job.second).values, expected));
  }
}

TEST_P(LongRows, NameABadRowWhicheverPartIsBad) {
  for (const std::int64_t col : {0, 40'000, 65'535}) {
    auto samples = random_samples(random, "amplitude", 2, 16).as<float>();
    samples.at(1, col) = NAN;
    EXPECT_ERROR(encode(stream, samples, Amplitude{}).wait(), BadRow, "row 1: a value is NaN");
  }
  Rows<float> zeros{{2, 1 << 16}};
  zeros.at(0, 50'000) = 1e-44F;
  const Array states = encode(stream, zeros, Amplitude{});
  EXPECT_ERROR(states.wait(), BadRow, "row 1: all values are zero");
  EXPECT_NEAR(read_states(states).at(0, 50'000).real(), 1, 1e-6);
}

TEST_P(LongRows, InAGraphHaveTheSameBits) {
  if (!is_gpu(device)) GTEST_SKIP() << "only a GPU has graphs";
  const Array rows{stream, random_samples(random, "amplitude", 3, 15).as<float>()};
  const Array direct = encode(stream, rows, Amplitude{});
  const Array replayed{stream, direct.shape(), direct.dtype()};
  {
    const auto from = rows.access<const float>(stream);
    const auto to = replayed.access<Complex64>(stream);
    capture_graph(stream, [&] {
      static_cast<void>(encode_into(stream, device_view(device, from.data(), rows.shape()),
                                    device_view(device, to.data(), direct.shape()), Amplitude{}));
    })();
  }
  EXPECT_TRUE(same_bits(read_states(replayed).values, read_states(direct).values));
}

}  // namespace
}  // namespace qferry::test
