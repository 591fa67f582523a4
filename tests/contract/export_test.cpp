#include <future>

#include "core/interop/dlpack_abi.hpp"
#include "qferry/dlpack.hpp"
#include "tests/contract/fixture.hpp"

namespace qferry::test {
namespace {

/// Another library, which holds a tensor of words and works on one stream.
class Consumer {
 public:
  Consumer(const Array& words, const Stream& stream)
      : stream_{stream},
        shape_{words.shape()},
        tensor_{dlpack::export_tensor(words, stream), [](auto* held) { dlpack::dispose(held); }} {}

  /// Through a bare pointer, so that only the export orders it.
  [[nodiscard]] View view() const {
    void* data = tensor_->dl_tensor.data;
    return device_view(stream_.device(), static_cast<Word*>(data), shape_);
  }
  [[nodiscard]] Array read() const { return {stream_, view()}; }
  void let_go() { tensor_.reset(); }

 private:
  Stream stream_;
  Shape shape_;
  std::unique_ptr<DLManagedTensorVersioned, void (*)(DLManagedTensorVersioned*)> tensor_;
};

TEST_P(Contract, Rule18AnExportWaitsOnItsStreamAndBlocksOnlyForTheCpu) {
  const Array source = words_on(stream, few, 100);
  const Array words = words_on(stream, few, 900);
  Gate gate{stream};
  queue_copy(stream, source, words);
  if (!is_gpu(device)) gate.open_soon();  // the host stands in for the consumer's kernels
  const Consumer consumer{words, other};
  EXPECT_EQ(gate.is_open(), !is_gpu(device));
  const Array seen = consumer.read();
  let_stray_work_run();
  gate.open();
  EXPECT_TRUE(counts_from(seen, 100));
}

TEST_P(Contract, Rule18AnExportHoldsUpNeitherTheArraysStreamNorAnotherConsumer) {
  if (!is_gpu(device)) GTEST_SKIP() << "only a GPU's export returns while its stream is held";
  const Array words = words_on(stream, few, 100);
  const Gate gate{other};
  const Consumer held{words, other};
  const Consumer free{words, Stream{device}};
  EXPECT_FALSE(is_held(stream));
  EXPECT_TRUE(counts_from(free.read(), 100));
}

/// Fills new arrays of that size until the blocks that were set aside have been released.
std::vector<Array> successors_of(const Array& noise) {
  constexpr int more_than_are_set_aside = 300;
  for (int i = 0; i < more_than_are_set_aside; ++i) {
    const Consumer brief{noise.to(noise.stream()), noise.stream()};
  }
  std::vector<Array> successors;
  successors.reserve(more_than_are_set_aside);
  for (int i = 0; i < more_than_are_set_aside; ++i) successors.push_back(noise.to(noise.stream()));
  return successors;
}

TEST_P(Contract, Rule20AnExportedBlockIsNotReusedUnderAReaderOnAnyStream) {
  if (device.is_cpu()) GTEST_SKIP() << "the CPU's consumers have no stream";
  const Array noise = words_on(stream, few, 900);
  for (const Stream& named : {other, stream, Stream::per_thread_default(device)}) {
    const Stream reader = named == stream ? other : named;
    device.trim();
    static_cast<void>(Array{stream, {1, 1 << 24}, DType::uint8});  // growing a pool may sync
    std::optional<Array> words = words_on(stream, few, 100);
    const Array seen = words_on(stream, few, 0);
    const void* block = address_of(*words);
    Consumer consumer{*words, named};
    Consumer target{seen, reader};
    words.reset();
    Gate gate{reader};
    queue_copy(reader, consumer.view(), target.view());
    std::async(std::launch::async, [&] { consumer.let_go(); }).get();
    gate.open_soon();
    const std::vector<Array> successors = successors_of(noise);
    let_stray_work_run();
    EXPECT_TRUE(counts_from(seen, 100));
    const auto reuses_it = [&](const Array& each) { return address_of(each) == block; };
    EXPECT_TRUE(is_gpu(device) || std::ranges::any_of(successors, reuses_it));
  }
}

TEST_P(Contract, Rule20AWriteAfterAnExportHasEndedFollowsItsReader) {
  if (device.is_cpu()) GTEST_SKIP() << "the CPU's consumers have no stream";
  const Array noise = words_on(stream, few, 900);
  const Array words = words_on(stream, few, 100);
  const Array seen = words_on(other, few, 0);
  Consumer consumer{words, other};
  Gate gate{other};
  queue_copy(other, consumer.view(), seen);
  consumer.let_go();
  queue_copy(stream, noise, words);
  EXPECT_TRUE(is_held(stream));
  gate.open();
  EXPECT_TRUE(counts_from(seen, 100));
}

TEST_P(Contract, Rule20ALoopOfExportsHoldsBoundedMemory) {
  if (device.is_cpu()) GTEST_SKIP() << "the CPU sets no blocks aside";
  device.trim();
  for (int i = 0; i < 64; ++i) {
    const Consumer brief{Array{stream, {1 << 12, 1 << 11}, DType::uint32}, other};
    stream.sync();
  }
  EXPECT_LE(device.counters().idle_pool_bytes, std::size_t{512} << 20);  // of 2 GiB
}

TEST_P(Contract, Rule20CallsOnAnExportedArrayAreOrderedWithItsConsumer) {
  if (device.is_cpu()) GTEST_SKIP() << "the CPU's consumers have no stream";
  const Array noise = words_on(stream, few, 900);
  const Array words = words_on(stream, few, 100);
  const Consumer consumer{words, other};
  Gate gate{other};
  const Array before = consumer.read();
  gate.open_soon();
  queue_copy(stream, noise, words);
  const Array after = consumer.read();
  EXPECT_TRUE(counts_from(before, 100));
  EXPECT_TRUE(counts_from(after, 900));
}

TEST_P(Contract, Rule20SoAreOtherThreadsCallsWithAConsumersDefaultStream) {
  if (device.is_cpu()) GTEST_SKIP() << "the CPU's consumers have no stream";
  const Stream reader = Stream::per_thread_default(device);
  const Array noise = words_on(stream, few, 900);
  const Array words = words_on(stream, few, 100);
  const Consumer consumer{words, reader};
  static_cast<void>(consumer.read());
  Gate gate{reader};
  const Array before = consumer.read();
  std::async(std::launch::async, [&] { queue_copy(stream, noise, words); }).get();
  let_stray_work_run();
  gate.open();
  EXPECT_TRUE(counts_from(before, 100));
}

}  // namespace
}  // namespace qferry::test
