#include "tests/contract/fixture.hpp"

#include <cstring>

#include "core/runtime/internals.hpp"
#include "tests/contract/hooks.hpp"

namespace qferry::test {

INSTANTIATE_TEST_SUITE_P(On, Contract, testing::ValuesIn(tested_devices()), name_after_device);

Contract::Contract() {
  static_cast<void>(DeviceBuffer<char>{stream, is_gpu(device) ? std::size_t{256} << 20 : 0});
  if (!device.is_cpu())
    warm_lanes(std::array{stream, other}, few * sizeof(Word), many * sizeof(Word));
  // Static, so that leaving out a wait fails here and does not crash later.
  static const HostWords sent{many, 1};
  static const HostWords received{many, 0};
  copy_into(stream, Array{stream, sent}.to(stream), received).wait();
  EXPECT_TRUE(counts_from(received.span(), 1));
  encode(stream, on_device, Angle{}).wait();
  stream.sync();
  other.sync();
}

void Contract::zero_as_user(const Stream& on, void* data, std::size_t bytes) const {
  if (is_gpu(device)) {
    detail::backend_of(device).zero(detail::backend_of(on), data, bytes);
  } else {
    std::memset(data, 0, bytes);
  }
}

const void* Contract::address_of(const Array& words) {
  return detail::Internals::state(words).data;
}

}  // namespace qferry::test
