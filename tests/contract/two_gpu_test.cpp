// The GPU backend on two emulated GPUs, whose runtime tells what it was asked.
#include "core/hal/nvdb_format.hpp"
#include "tests/emulator/machine.hpp"
#include "tests/support/gate.hpp"
#include "tests/support/words.hpp"

namespace qferry::test {
namespace {

using emulator::probes;
using emulator::this_thread_state;
using testing::ElementsAre;

/// The parameter is the device that the host program has made current.
class TwoGpus : public testing::TestWithParam<int> {
 protected:
  /// Declared first, so that it also sees what the other members do as they go.
  struct Watch {
    Watch() {
      this_thread_state().device = GetParam();
      probes().is_logging = true;
    }
    ~Watch() {
      probes() = {};
      EXPECT_EQ(this_thread_state().device, GetParam()) << "rule 5: the current device has changed";
      EXPECT_EQ(this_thread_state().last_error, emulator::success)
          << "rule 14: an error was left behind";
    }
  } watch;
  Device first = Device::all().at(0);
  Device second = Device::all().at(1);
};
// A thread of HIP's always has a device.
INSTANTIATE_TEST_SUITE_P(Current, TwoGpus,
                         testing::Range(emulator::is_amd ? 0 : emulator::no_device, 2),
                         [](const auto& each) {
                           return each.param < 0 ? "none" : "gpu" + std::to_string(each.param);
                         });

/// The log since the last call. A cache of blocks records an event where a pool would queue a free.
std::vector<std::string> take_log() {
  std::vector<std::string> log = std::exchange(probes().log, {});
  for (std::string& line : log) {
    if (line.ends_with("free")) line.replace(3, 4, "record");
  }
  return log;
}

/// Holds a stream back and empties the log. HIP does not wait for an event that has ended.
struct Held : Gate {
  explicit Held(const Stream& stream) : Gate{stream} {
    this_thread_state().device = TwoGpus::GetParam();
    take_log();
  }
};

std::vector<Stream> streams_of(Device device) {
  return {Stream{device}, Stream::legacy_default(device), Stream::per_thread_default(device)};
}

TEST_P(TwoGpus, Rule4APeerCopyIsExplicitAndFencedBeforeItsSourceIsFreed) {
  for (const auto make : {+[](Device device) { return Stream{device}; }, &Stream::legacy_default}) {
    std::optional<Array> source = words_on(make(first), few, 100);
    const Stream there = make(second);
    Held held{source->stream()};
    const Array copy = source->to(there);
    source.reset();
    EXPECT_THAT(take_log(), ElementsAre("0: record", "1: wait for 0", "1: peer copy", "1: record",
                                        "0: wait for 1", "0: record"));
    held.open();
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
    const Held held{home};
    const GridStorage merged = GridStorage::merge(stream, sources);
    const std::vector<GridStorage> parts = merged.split(stream);
    EXPECT_THAT(take_log(),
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
  const Held held{source.stream()};
  probes().fails_peer_copies = true;
  EXPECT_ERROR(source.to(Stream{second}), DeviceError, "copying between GPUs");
  probes().fails_peer_copies = false;
  EXPECT_THAT(take_log(),
              ElementsAre("0: record", "1: wait for 0", "1: record", "0: wait for 1", "1: record"));
}

TEST_P(TwoGpus, Rule5EveryCallRunsUnderItsOwnDevice) {
  for (const Device device : {first, second}) {
    const Stream foreign{device == first ? second : first};
    for (const Stream& stream : streams_of(device)) {
      take_log();
      PinnedBuffer<Word> pinned{foreign.device(), many};
      queue_copy(stream, Array{stream, HostWords{many, 100}}.to(stream), pinned);
      EXPECT_TRUE(counts_from(Array{stream, pinned}, 100));
      for (const Encoding& encoding : {Encoding{Amplitude{}}, Encoding{Angle{}}, Encoding{Iqp{}}}) {
        encode(stream, Rows<float>{{1000, 3}, std::vector(3000, 1.0F)}, encoding).wait();
      }
      const std::string own = device == first ? "0: " : "1: ";
      const auto log = take_log();
      EXPECT_THAT(log, testing::Each(testing::StartsWith(own)));
      EXPECT_THAT(log, testing::Contains(own + "kernel"));

      foreign.wait(stream.record());
      const Event end = foreign.record();
      end.sync();
      EXPECT_TRUE(end.is_done());
      Stream::borrow(device, stream.native_handle()).sync();
    }
    device.trim();
    EXPECT_EQ(device.counters().staging_bytes, 0);
  }
}

TEST_P(TwoGpus, Rule14TheProgramsOwnErrorIsNeitherBlamedOnUsNorCleared) {
  if (emulator::is_amd) GTEST_SKIP() << "HIP forgets an error at the next call that succeeds";
  this_thread_state().last_error = EMULATED(ErrorInvalidValue);
  const Stream stream{second};
  encode(stream, words_on(stream, many, 1), Amplitude{}).wait();
  EXPECT_EQ(EMULATED(GetLastError)(), EMULATED(ErrorInvalidValue));
}

TEST_P(TwoGpus, Rule16TheOtherGpusMemoryAndStreamsAreRefused) {
  const Stream there{second};
  const Array array = words_on(there, few, 0);
  const auto access = array.access<const Word>(there);
  EXPECT_EQ(PointerQuery{first}.classify(access.data(), 4).device, second);
  EXPECT_ERROR(Array(Stream{first}, device_view(first, access.data(), array.shape())),
               InvalidArgument, "are on " + second.name() + ", not on " + first.name());
  EXPECT_ERROR(Stream::borrow(first, there.native_handle()), InvalidArgument, "another device");
}

TEST_P(TwoGpus, AWarmLoopCreatesNothingAndNeverSyncsTheDevice) {
  const Stream here{first};
  const Stream there{second};
  const auto round_trip = [&] {
    PinnedBuffer<Word> pinned{second, many};
    queue_copy(there, Array{here, HostWords{many, 100}}.to(there), pinned);
    EXPECT_TRUE(counts_from(Array{here, pinned}, 100));
    encode(here, Rows<float>{{1000, 3}}, Angle{}).wait();
    there.sync();
  };
  for (int i = 0; i < 3; ++i) round_trip();
  probes().creations = 0;
  take_log();
  for (int i = 0; i < 10; ++i) round_trip();
  EXPECT_EQ(probes().creations, 0);
  EXPECT_THAT(take_log(), testing::Not(testing::Contains(testing::HasSubstr("sync the device"))));
}

TEST_P(TwoGpus, PublicOperationsAreProfilerRanges) {
  const Stream stream{first};
  probes().ranges.clear();
  const Array words{stream, HostWords{few, 1}};
  static_cast<void>(encode(stream, words, Amplitude{}).to_host());
  EXPECT_THROW(queue_copy(stream, words, words), InvalidArgument);
  EXPECT_EQ(probes().ranges,
            "qferry::allocate()qferry::copy()qferry::encode(qferry::allocate())"
            "qferry::to_host(qferry::wait()qferry::copy(qferry::wait()))qferry::copy_into()");
}

}  // namespace
}  // namespace qferry::test
