// The CUDA backend's own code, on a fake machine with two GPUs.
#include <cstdlib>

#include "core/hal/nvdb_format.hpp"
#include "tests/fake_cuda/machine.hpp"
#include "tests/support/words.hpp"

namespace qferry::test {
namespace {

using fake_cuda::Machine;
using fake_cuda::machine;
using testing::ElementsAre;

/// The parameter is the device that the host program has made current.
class TwoGpus : public testing::TestWithParam<int> {
 protected:
  static void SetUpTestSuite() { setenv("NVTX_INJECTION64_PATH", "libcuda.so.1", 1); }
  TwoGpus() { Machine::current = GetParam(); }

  /// Declared first, so that it also sees what the other members do as they go.
  struct Status {
    ~Status() {
      EXPECT_THAT(std::exchange(machine().rejections, {}), testing::IsEmpty());
      EXPECT_EQ(Machine::current, GetParam()) << "rule 5: the current device has changed";
      EXPECT_EQ(machine().last_error, cudaSuccess) << "rule 14: an error was left behind";
    }
  } status;
  Device first = Device::open("cuda:0");
  Device second = Device::open("cuda:1");
};
INSTANTIATE_TEST_SUITE_P(Current, TwoGpus, testing::Values(fake_cuda::no_device, 0, 1),
                         [](const auto& each) {
                           return each.param < 0 ? "none" : "cuda" + std::to_string(each.param);
                         });

std::vector<Stream> streams_of(Device device) {
  return {Stream{device}, Stream::legacy_default(device), Stream::per_thread_default(device)};
}

TEST_P(TwoGpus, TheFakeRejectsWhatIsUsedUnderTheWrongDevice) {
  const Stream stream{second};
  auto* handle = static_cast<cudaStream_t>(stream.native_handle());
  cudaEvent_t event = nullptr;
  Machine::current = 0;
  ASSERT_EQ(cudaEventCreateWithFlags(&event, 0), cudaSuccess);
  EXPECT_NE(cudaStreamWaitEvent(handle, event, 0), cudaSuccess);
  Machine::current = 1;
  EXPECT_NE(cudaEventRecord(event, handle), cudaSuccess);
  EXPECT_EQ(std::exchange(machine().rejections, {}).size(), 2);
  EXPECT_NE(cudaGetLastError(), cudaSuccess);
  Machine::current = GetParam();
}

TEST_P(TwoGpus, Rule4APeerCopyIsExplicitAndFencedBeforeItsSourceIsFreed) {
  for (const auto make : {+[](Device device) { return Stream{device}; }, &Stream::legacy_default}) {
    std::optional<Array> source = words_on(make(first), few, 100);
    const Stream there = make(second);
    machine().log.clear();
    const Array copy = source->to(there);
    source.reset();
    EXPECT_THAT(machine().log, ElementsAre("0: record", "1: wait for 0", "1: peer copy",
                                           "1: record", "0: wait for 1", "0: free"));
    EXPECT_TRUE(counts_from(copy, 100));
  }
}

/// The least that passes for a grid: a header, and a root with no tiles.
std::vector<std::byte> empty_grids(std::size_t count) {
  auto header = std::bit_cast<nvdb::Header>(std::array<char, sizeof(nvdb::Header)>{});
  header.magic = nvdb::Magic::grid;
  header.head_checksum = header.tail_checksum = ~0U;
  header.version = nvdb::make_version(9);
  header.count = 1;
  header.bytes = sizeof header + 64;
  header.type = GridType::float32;
  header.node_offsets[nvdb::root] = 64;
  std::vector<std::byte> grids(count * header.bytes);
  for (std::size_t i = 0; i < count; ++i)
    std::memcpy(&grids[i * header.bytes], &header, sizeof header);
  return grids;
}

TEST_P(TwoGpus, GridsTakeOneLaunchAndOneWaitAStreamHoweverManyTheyAre) {
  for (const std::size_t count : {2, 500}) {
    const Stream home{second};
    const Stream stream{second};
    const GridStorage batch = GridStorage{Stream{first}, empty_grids(count)}.to(home);
    std::vector<GridStorage> sources;
    for (std::size_t i = 0; i < count; ++i) sources.push_back(batch.select(home, {i}));
    machine().log.clear();
    const GridStorage merged = GridStorage::merge(stream, sources);
    const std::vector<GridStorage> parts = merged.split(stream);
    EXPECT_THAT(machine().log,
                ElementsAre("1: record", "1: wait for 1", "1: copy", "1: kernel", "1: record",
                            "1: wait for 1", "1: copy", "1: kernel", "1: record"));
  }
}

TEST_P(TwoGpus, Rule4APeerCopyRunsOnAnyStream) {
  for (const Device mover : {first, second, Device::cpu()}) {
    for (const Stream& stream : streams_of(mover)) {
      const Array target = words_on(Stream::per_thread_default(first), few, 0);
      copy_into(stream, words_on(Stream{second}, few, 100), target).wait();
      EXPECT_TRUE(counts_from(target, 100));
    }
  }
}

TEST_P(TwoGpus, Rule2AFailedCopyStillFencesItsSource) {
  const Array source = words_on(Stream{first}, few, 100);
  machine().log.clear();
  machine().fail_peer_copies = true;
  EXPECT_ERROR(source.to(Stream{second}), DeviceError, "copying between GPUs");
  machine().fail_peer_copies = false;
  EXPECT_THAT(machine().log,
              ElementsAre("0: record", "1: wait for 0", "1: record", "0: wait for 1", "1: free"));
}

TEST_P(TwoGpus, Rule5EveryCallRunsUnderItsOwnDevice) {
  for (const Device device : {first, second}) {
    const Stream foreign{device == first ? second : first};
    for (const Stream& stream : streams_of(device)) {
      machine().log.clear();
      PinnedBuffer<Word> pinned{foreign.device(), many};
      queue_copy(stream, Array{stream, HostWords{many, 100}}.to(stream), pinned);
      EXPECT_TRUE(counts_from(Array{stream, pinned}, 100));
      for (const Encoding& encoding : {Encoding{Amplitude{}}, Encoding{Angle{}}, Encoding{Iqp{}}}) {
        encode(stream, Rows<float>{{100000, 3}}, encoding).wait();
      }
      const std::string own = device == first ? "0: " : "1: ";
      EXPECT_THAT(machine().log, testing::Each(testing::StartsWith(own)));
      EXPECT_THAT(machine().log, testing::Contains(own + "kernel"));

      foreign.wait(stream.record());
      EXPECT_TRUE(foreign.record().is_done());
      Stream::borrow(device, stream.native_handle()).sync();
    }
    device.trim();
    EXPECT_EQ(device.counters().staging_bytes, 0);
  }
}

TEST_P(TwoGpus, Rule14TheProgramsOwnErrorIsNeitherBlamedOnUsNorCleared) {
  machine().last_error = cudaErrorInvalidValue;
  const Stream stream{second};
  encode(stream, words_on(stream, many, 1), Amplitude{}).wait();
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
}

TEST_P(TwoGpus, Rule16TheOtherGpusMemoryAndStreamsAreRefused) {
  const Stream there{second};
  const Array array = words_on(there, few, 0);
  const auto access = array.access<const Word>(there);
  EXPECT_EQ(PointerQuery{first}.classify(access.data(), 4).device, second);
  EXPECT_ERROR(Array(Stream{first}, device_view(first, access.data(), array.shape())),
               InvalidArgument, "are on cuda:1, not on cuda:0");
  EXPECT_ERROR(Stream::borrow(first, there.native_handle()), InvalidArgument, "another device");
}

TEST_P(TwoGpus, AWarmLoopCreatesNothingAndNeverSyncsTheDevice) {
  const Stream here{first};
  const Stream there{second};
  const auto round_trip = [&] {
    PinnedBuffer<Word> pinned{second, many};
    queue_copy(there, Array{here, HostWords{many, 100}}.to(there), pinned);
    EXPECT_TRUE(counts_from(Array{here, pinned}, 100));
    encode(here, Rows<float>{{100000, 3}}, Angle{}).wait();
    there.sync();
  };
  for (int i = 0; i < 3; ++i) round_trip();
  machine().creations = 0;
  machine().log.clear();
  for (int i = 0; i < 10; ++i) round_trip();
  EXPECT_EQ(machine().creations, 0);
  EXPECT_THAT(machine().log,
              testing::Not(testing::Contains(testing::HasSubstr("sync the device"))));
}

TEST_P(TwoGpus, PublicOperationsAreProfilerRanges) {
  const Stream stream{first};
  machine().ranges.clear();
  const Array words{stream, HostWords{few, 0}};
  static_cast<void>(encode(stream, words, Amplitude{}).to_host());
  EXPECT_THROW(queue_copy(stream, words, words), InvalidArgument);
  EXPECT_EQ(machine().ranges,
            "qferry::allocate()qferry::copy()qferry::encode(qferry::allocate())"
            "qferry::to_host(qferry::wait()qferry::copy(qferry::wait()))qferry::copy_into()");
}

}  // namespace
}  // namespace qferry::test
