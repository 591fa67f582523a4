// Managed memory, and with it the cache of plain blocks, which the checker sees only here.
#include "tests/contract/fixture.hpp"

namespace qferry::test {
namespace {

class Managed : public Contract {
 protected:
  void SetUp() override {
    if (!has_managed_memory(device)) GTEST_SKIP() << "the device has no managed memory";
    resource = managed_resource(device);
    // The driver may wait for the device when it makes a block.
    static_cast<void>(std::array{managed(stream), managed(stream), managed(stream)});
    stream.sync();
  }
  ~Managed() override { device.trim(); }

  [[nodiscard]] Array managed(const Stream& on) const {
    return {on, {1, few}, DType::uint32, resource};
  }

  std::shared_ptr<MemoryResource> resource;
  Stream host{Device::cpu()};
  Array source = words_on(stream, few, 100);
};
INSTANTIATE_TEST_SUITE_P(On, Managed, testing::ValuesIn(tested_devices()), name_after_device);

TEST_P(Managed, Rule8TheHostGetsItOnlyAfterItsWrites) {
  const Array words = managed(stream);
  Gate gate{other};
  queue_copy(other, source, words);
  gate.open_soon();
  const auto access = words.access<const Word>(host);
  EXPECT_TRUE(counts_from({access.data(), few}, 100));
}

TEST_P(Managed, Rule8TheHostWritesItOnlyAfterItsReads) {
  const Array words{stream, source, resource};
  Gate gate{stream};
  const Array before{stream, words};
  gate.open_soon();
  {
    const auto access = words.access<Word>(host);
    std::iota(access.data(), access.data() + few, 500);
  }
  EXPECT_TRUE(counts_from(before, 100));
  EXPECT_TRUE(counts_from(Array{other, words}, 500));
}

TEST_P(Managed, Rule4EveryDeviceComputesOnItInPlaceAndInOrder) {
  for (const Device worker : {Device::cpu(), peer_of(device).value_or(device)}) {
    const Stream there{worker};
    const Array input{stream, samples.shape, DType::float64, resource};
    const Array states{other, {samples.shape.rows, 64}, DType::complex128, resource};
    const Counters before = worker.counters();
    Gate gate{stream};
    queue_copy(stream, on_device, input);
    gate.open_soon();
    encode_into(there, input, states, Angle{}).wait();
    EXPECT_EQ(worker.counters().allocations, before.allocations);
    EXPECT_TRUE(matches_oracle(states, samples, "angle"));
  }
}

TEST_P(Managed, Rule3ABlockInUseGoesOnlyToTheStreamThatFreedIt) {
  if (device.is_cpu()) GTEST_SKIP() << "the CPU keeps no blocks";
  resource->trim();
  const Array copy = words_on(stream, few, 0);
  const Array fresh = words_on(other, few, 500);
  std::optional<Array> words = Array{stream, source, resource};
  static_cast<void>(managed(other));
  const void* address = address_of(*words);

  Gate gate{stream};
  queue_copy(stream, *words, copy);
  words.reset();
  const Array elsewhere{other, fresh, resource};
  EXPECT_NE(address_of(elsewhere), address);
  gate.open();
  EXPECT_TRUE(counts_from(copy, 100));
  stream.sync();
  EXPECT_EQ(address_of(managed(other)), address)
      << "once its work has ended, any stream may have it";
}

TEST_P(Managed, AWarmLoopKeepsOneBlockAndTrimReturnsIt) {
  if (device.is_cpu()) GTEST_SKIP() << "the CPU keeps no blocks";
  device.trim();
  const std::size_t idle = device.counters().idle_pool_bytes;
  for (int i = 0; i < 20; ++i) static_cast<void>(managed(stream));
  EXPECT_EQ(device.counters().idle_pool_bytes - idle, 4096);
  device.trim();
  EXPECT_EQ(device.counters().idle_pool_bytes, idle);
  EXPECT_THROW(Array(stream, {1 << 30, 1 << 20}, DType::uint8, resource), OutOfMemory);
}

TEST_P(Managed, Rule16OtherMemoryIsStillRefusedOnTheHost) {
  if (device.is_cpu()) GTEST_SKIP() << "only for a GPU's memory";
  EXPECT_ERROR(source.access<const Word>(host), InvalidArgument, "but the call is on cpu");

  struct Boaster : MemoryResource {
    [[nodiscard]] Device device() const override { return plain->device(); }
    [[nodiscard]] bool is_managed() const override { return true; }
    void* allocate(std::size_t bytes, const Stream& on) override {
      return plain->allocate(bytes, on);
    }
    void deallocate(void* block, std::size_t bytes, const Stream& on) noexcept override {
      plain->deallocate(block, bytes, on);
    }
    std::shared_ptr<MemoryResource> plain = GetParam().memory_resource();
  };
  EXPECT_ERROR(Array(stream, source, std::make_shared<Boaster>()), InvalidArgument, "not managed");
}

}  // namespace
}  // namespace qferry::test
