// Where a vendor's runtime is not what one would expect. The emulated runtimes have these traits.
#include "tests/emulator/machine.hpp"
#include "tests/support/gate.hpp"
#include "tests/support/graph.hpp"
#include "tests/support/words.hpp"

namespace qferry::test {
namespace {

class Vendor : public testing::Test {
 protected:
  Vendor() {
    static_cast<void>(EMULATED(SetDevice)(0));
    device.trim();
  }

  Device device = Device::best();
  Stream stream{device};
};

TEST_F(Vendor, AWaitForAnOldEventDoesNotMakeABlockInUseFree) {
  const Stream other{device};
  const Event old = stream.record();
  const Array copy = words_on(stream, few, 0);
  const Array fresh = words_on(other, few, 500);
  std::optional<Array> source = words_on(stream, few, 100);

  Gate gate{stream};
  queue_copy(stream, *source, copy);
  source.reset();
  other.wait(old);
  Array{other, fresh}.wait();  // must not land in the source's block
  gate.open();
  EXPECT_TRUE(counts_from(copy, 100));
}

TEST_F(Vendor, ASmallArrayDoesNotTakeALargeBlock) {
  const std::size_t large = device.memory_bytes() / 8 * 5;
  static_cast<void>(DeviceBuffer<char>{stream, large});
  const DeviceBuffer<char> small{stream, 1000};
  EXPECT_NO_THROW(static_cast<void>(DeviceBuffer<char>{stream, large}));
}

TEST_F(Vendor, IdleBlocksOfOtherSizesMakeRoom) {
  for (const int eighths : {3, 4, 5, 7, 2})
    EXPECT_NO_THROW(
        static_cast<void>(DeviceBuffer<char>{stream, device.memory_bytes() / 8 * eighths}));
  device.trim();
  EXPECT_EQ(device.counters().idle_pool_bytes, 0);
}

TEST_F(Vendor, AnArrayAsLargeAsTheFreeMemoryFits) {
  static_cast<void>(words_on(stream, few, 0));
  const DeviceBuffer<char> part{stream, std::size_t{3} << 20};
  EXPECT_NO_THROW(static_cast<void>(DeviceBuffer<char>{stream, device.free_bytes() - (2 << 20)}));
}

TEST_F(Vendor, AnEventOutlivesItsStream) {
  const Event of_ours = Stream{device}.record();
  EMULATED(Stream_t) handle = nullptr;
  ASSERT_EQ(EMULATED(StreamCreate)(&handle), emulator::success);
  const Event of_theirs = Stream::borrow(device, handle).record();
  ASSERT_EQ(EMULATED(StreamDestroy)(handle), emulator::success);
  Stream{device}.sync();  // by now the first is destroyed too
  for (const Event& event : {of_ours, of_theirs}) {
    stream.wait(event);
    event.sync();
    EXPECT_TRUE(event.is_done());
  }
}

TEST_F(Vendor, LookingAtAnEventLeavesItsStreamsCaptureWhole) {
  const Stream other{device};
  const Array source = words_on(other, few, 100);
  const Event before = stream.record();
  queue_copy(stream, HostWords{few, 0}, Array{stream, {1, few}, DType::uint32});
  EXPECT_NO_THROW(capture_graph(stream, [&] {
    before.sync();
    EXPECT_TRUE(before.is_done());
    EXPECT_TRUE(counts_from(source.to(other), 100));  // which looks at the upload's end
  }));
}

TEST_F(Vendor, AnotherStreamMayWaitForAnEventWhileItsStreamCaptures) {
  const Stream other{device};
  Gate gate{stream};
  const Event before = stream.record();
  gate.open_soon();
  EXPECT_NO_THROW(capture_graph(stream, [&] { other.wait(before); }));
  other.sync();
  EXPECT_TRUE(gate.is_open());
}

TEST_F(Vendor, IdleManagedBlocksGoBeforeTheDeviceIsOversubscribed) {
  const auto managed = managed_resource(device);
  const DeviceBuffer<char> most{stream, device.free_bytes() - (4 << 20)};
  static_cast<void>(Array{stream, {1, 1 << 20}, DType::uint8, managed});
  const Array larger{stream, {1, 8 << 20}, DType::uint8, managed};
  EXPECT_EQ(device.counters().idle_pool_bytes, 0);
}

TEST_F(Vendor, TrimmingLeavesAnotherStreamsCaptureWhole) {
  if (!emulator::is_amd)
    GTEST_SKIP() << "CUDA has no wait for a whole device that spares a capture";
  static_cast<void>(words_on(Stream{device}, few, 100));
  EXPECT_NO_THROW(capture_graph(stream, [&] { device.trim(); }));
  EXPECT_EQ(device.counters().idle_pool_bytes, 0);
}

/// Four times the identity, with the given distance between its columns.
void factor_and_check(const Stream& stream, std::int64_t order, std::int64_t lead) {
  void* memory = nullptr;
  ASSERT_EQ(
      EMULATED(MallocManaged)(&memory, order * lead * sizeof(float), EMULATED(MemAttachGlobal)),
      emulator::success);
  auto* values = static_cast<float*>(memory);
  for (std::int64_t col = 0; col < order; ++col) {
    std::fill_n(values + col * lead, order, 0);
    values[col * (lead + 1)] = 4;
  }
  cholesky(stream, View{values, DType::float32, {order, order}, {1, lead}, stream.device()}).wait();
  EXPECT_EQ(values[(order - 1) * (lead + 1)], 2);
  EXPECT_EQ(EMULATED(Free)(memory), emulator::success);
}

TEST_F(Vendor, TheSolversWorkspaceIsNoLargerThanItAsks) {
  constexpr int order = 100;
  factor_and_check(stream, order, order);
  EXPECT_THAT(device.counters().idle_pool_bytes,
              testing::AllOf(testing::Ge(order * emulator::solver_bytes_a_row),
                             testing::Le(order * emulator::solver_bytes_a_row * 3 / 2)));
}

TEST_F(Vendor, AFactorMaySpanMoreThanThirtyOneBits) { factor_and_check(stream, 100, 1 << 25); }

TEST_F(Vendor, AMatrixPastTheSolversLimitIsRefusedUntouched) {
  if (!emulator::is_amd) GTEST_SKIP() << "only rocSOLVER has the limit";
  constexpr std::int64_t order = 46341;
  void* memory = nullptr;
  ASSERT_EQ(
      EMULATED(MallocManaged)(&memory, order * order * sizeof(float), EMULATED(MemAttachGlobal)),
      emulator::success);
  const View matrix = device_view(device, static_cast<float*>(memory), {order, order});
  EXPECT_ERROR(cholesky(stream, matrix, Triangle::lower, 1), InvalidArgument, "at most 46340 rows");
  stream.sync();
  EXPECT_EQ(*static_cast<float*>(memory), 0);
  EXPECT_EQ(EMULATED(Free)(memory), emulator::success);
}

/// Two ranks that say the same, over an MPI that takes a GPU's memory.
struct Twins : Communicator {
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 2; }
  int rank_on_node() override { return 0; }
  [[nodiscard]] bool reaches(Device /*gpu*/) const override { return true; }
  std::vector<std::string> gather(const std::string& own) override { return {own, own}; }
  void sum(std::span<double> /*values*/) override {}
  void exchange(const void* /*from*/, void* /*to*/, std::size_t /*block_bytes*/) override {
    current_devices.insert(emulator::this_thread_state().device);
  }

  std::set<int> current_devices;
};

TEST_F(Vendor, MpiIsCalledWithTheMemorysDeviceCurrent) {
  Twins comm;
  static_cast<void>(encode_shard(comm, Stream{Device::all().at(1)}, Rows<float>{{1, 10}}, Iqp{}));
  EXPECT_THAT(comm.current_devices, testing::ElementsAre(1));
  EXPECT_EQ(emulator::this_thread_state().device, 0);
}

TEST_F(Vendor, JaxsNameForAnAmdGpuOpensIt) {
  if (!emulator::is_amd) GTEST_SKIP() << "only for AMD";
  EXPECT_EQ(Device::open("rocm:1").name(), "hip:1");
  EXPECT_EQ(Device::open("rocm"), device);
}

}  // namespace
}  // namespace qferry::test
