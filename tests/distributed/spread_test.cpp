#include "tests/support/gate.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

class Spread : public OnEachDevice {
 protected:
  /// On as many devices as there are of its kind.
  Spread() {
    streams.emplace_back(peer_of(device).value_or(device));
    streams.emplace_back(is_checker(device) ? Device::open("check:2") : Device::cpu());
  }
  std::vector<Stream> streams{stream};
};
INSTANTIATE_TEST_SUITE_P(On, Spread, testing::ValuesIn(tested_devices()), name_after_device);

TEST_P(Spread, EachDeviceEncodesItsRunAndOneGathersThem) {
  for (const std::int64_t rows : {0, 2, 10}) {
    const auto samples = random_samples(random, "iqp", rows, 5);
    const Array on_device{stream, samples};
    const auto access = on_device.access<const double>(stream);
    const Array own{streams[1], samples};
    for (const ConstView& view : {ConstView{samples}, ConstView{own},
                                  ConstView{device_view(device, access.data(), samples.shape)}}) {
      std::vector<Array> parts = encode_spread(streams, view, Iqp{});
      for (std::int64_t i = 0; i < 3; ++i) {
        EXPECT_EQ(parts[i].device(), streams[i].device());
        EXPECT_EQ(parts[i].shape().rows, rows * (i + 1) / 3 - rows * i / 3);
      }
      const Array whole = gather(streams[1], parts);
      parts.clear();
      whole.wait();
      EXPECT_EQ(whole.shape(), (Shape{rows, 32}));
      EXPECT_TRUE(rows == 0 || matches_oracle(whole, samples, "iqp"));
    }
  }
}

TEST_P(Spread, GatheringIsByPeerCopyAndDoesNotBlock) {
  if (!peer_of(device)) GTEST_SKIP() << "needs a second device of this kind";
  const std::vector pair{streams[0], streams[1]};
  const auto samples = random_samples(random, "angle", 6, 4);
  const Array source{pair[1], samples};
  gather(stream, encode_spread(pair, source, Angle{})).wait();
  const std::uint64_t before = device.counters().bytes_from_peers;
  Gate gate{pair[1]};
  const Array whole = gather(stream, encode_spread(pair, source, Angle{}));
  EXPECT_TRUE(is_held(stream));
  gate.open();
  EXPECT_TRUE(matches_oracle(whole, samples, "angle"));
  EXPECT_EQ(device.counters().bytes_from_peers - before,
            3 * (4 * sizeof(double) + 16 * sizeof(Complex128)));
}

TEST_P(Spread, ABadRowKeepsItsNumber) {
  auto samples = random_samples(random, "angle", 9, 2);
  samples.at(4, 0) = samples.at(7, 1) = NAN;
  const std::vector<Array> parts = encode_spread(streams, samples, Angle{});
  parts[0].wait();
  EXPECT_ERROR(parts[2].wait(), BadRow, "row 7");
  EXPECT_ERROR(gather(stream, parts).wait(), BadRow, "row 4");
  EXPECT_ERROR(encode_spread({}, samples, Angle{}), InvalidArgument, "at least one stream");
  const std::vector unlike{parts[0], Array{stream, samples}};
  EXPECT_ERROR(gather(stream, unlike), InvalidArgument, "cannot put 9 x 2 float64 below");
}

}  // namespace
}  // namespace qferry::test
