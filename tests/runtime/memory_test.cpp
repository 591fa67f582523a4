#include <malloc.h>

#include <list>
#include <thread>

#include "tests/support/words.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(Memory);

struct Particle {
  double mass;
  std::array<float, 3> place;
  int kind;
  friend bool operator==(const Particle&, const Particle&) = default;
};

static_assert(!std::is_copy_constructible_v<PinnedBuffer<int>> &&
              std::is_nothrow_move_constructible_v<PinnedBuffer<int>> &&
              !std::is_convertible_v<const PinnedBuffer<int>&, View>);

MemoryKind kind_of(Device device, const void* pointer) {
  return PointerQuery{device}.classify(pointer, 1).kind;
}

MemoryKind pinned_kind(Device device) {
  return device.is_cpu() ? MemoryKind::pageable : MemoryKind::pinned;
}

TEST_P(Memory, TypedAccessChecksTheType) {
  const Array array = words_on(stream, few, 0);
  EXPECT_ERROR(array.access<float>(stream), InvalidArgument, "holds uint32, not float32");
  const HostArray host = array.to_host();
  EXPECT_ERROR(host.values<float>(), InvalidArgument, "holds uint32, not float32");
}

TEST_P(Memory, BuffersHoldAnyTriviallyCopyableType) {
  const std::vector<Particle> particles{{1, {2, 3, 4}, 5}, {6, {7, 8, 9}, 10}};
  const DeviceBuffer<Particle> buffer{stream, 2};
  PinnedBuffer<Particle> pinned{device, 2};
  queue_copy(stream, host_view(std::span{particles}), buffer);
  queue_copy(stream, buffer, pinned);
  EXPECT_EQ(buffer.size(), 2);
  EXPECT_THAT(pinned.span(), testing::ElementsAreArray(particles));
}

TEST_P(Memory, ABuffersFirstElementsAreAMatrix) {
  const auto samples = random_samples(random, "angle", 5, 3);
  const DeviceBuffer<double> input{stream, 100};
  PinnedBuffer<Complex128> states{device, 100};
  queue_copy(stream, samples, input.view({5, 3}));
  static_cast<void>(encode_into(stream, input.view({5, 3}), states.view({5, 8}), Angle{}));
  EXPECT_TRUE(matches_oracle(Array{stream, states.view({5, 8})}, samples, "angle"));
  EXPECT_ERROR(input.view({11, 10}), InvalidArgument, "runs past a buffer of 100 elements");
  EXPECT_ERROR(states.view({-1, -1}), InvalidArgument, "negative");
  EXPECT_ERROR(DeviceBuffer<double>(stream, std::size_t{1} << 62), InvalidArgument, "overflows");
  EXPECT_ERROR(PinnedBuffer<double>(device, SIZE_MAX), InvalidArgument, "overflows");
}

TEST_P(Memory, ABufferKeepsNoStatus) {
  const DeviceBuffer<Complex64> states{stream, 4};
  const Rows<float> samples{{2, 2}, {1, 0, 0, 0}};
  EXPECT_THROW(encode_into(stream, samples, states.view({2, 2}), Amplitude{}).wait(), BadRow);
  const HostArray good_row = Array{stream, states.view({1, 2})}.to_host();
  EXPECT_NEAR(good_row.values<Complex64>()[0].real(), 1, 1e-6);
}

TEST_P(Memory, APinnedBufferMovesBetweenThreadsWithWorkQueued) {
  PinnedBuffer<Word> pinned{device, many};
  EXPECT_EQ(kind_of(device, pinned.span().data()), pinned_kind(device));
  queue_copy(Stream::per_thread_default(device), words_on(stream, many, 100), pinned);
  std::thread{[moved = std::move(pinned)] { EXPECT_TRUE(counts_from(moved.span(), 100)); }}.join();
  EXPECT_TRUE(pinned.span().empty());  // NOLINT(bugprone-use-after-move): promised
}

TEST_P(Memory, ContainersLiveInPinnedMemory) {
  std::vector<Word, PinnedAllocator<Word>> vector{PinnedAllocator<Word>{device}};
  for (Word i = 0; i < few; ++i) vector.push_back(100 + i);
  EXPECT_EQ(kind_of(device, vector.data()), pinned_kind(device));
  EXPECT_TRUE(counts_from(Array{stream, host_view(std::span{vector})}, 100));

  const std::list<int, PinnedAllocator<int>> list{{1, 2}, vector.get_allocator()};
  EXPECT_EQ(kind_of(device, &list.back()), pinned_kind(device));
  const std::pmr::vector<float> polymorphic(few, pinned_resource(device));
  EXPECT_EQ(kind_of(device, polymorphic.data()), pinned_kind(device));

  for (const std::size_t alignment : {1, 256, 512, 1 << 16}) {
    void* block = pinned_resource(device)->allocate(1000, alignment);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0);
    std::fill_n(static_cast<char*>(block), 1000, 1);
    pinned_resource(device)->deallocate(block, 1000, alignment);
  }
}

TEST_P(Memory, AWarmLoopPinsNothingAndTrimReturnsAllThatIsIdle) {
  const auto round_trip = [&] {
    PinnedBuffer<Word> pinned{device, many};
    queue_copy(stream, Array{stream, HostWords{many, 100}}, pinned);
    EXPECT_TRUE(counts_from(pinned.span(), 100));
    EXPECT_GE(device.counters().pinned_bytes, many * sizeof(Word));
    EXPECT_LE(device.counters().pinned_bytes, many * sizeof(Word) * 9 / 8);
  };
  round_trip();
  const Counters warm = device.counters();
  for (int i = 0; i < 5; ++i) round_trip();
  EXPECT_EQ(device.counters().pinned_allocations, warm.pinned_allocations);
  EXPECT_GE(device.counters().idle_pinned_bytes, many * sizeof(Word));
  EXPECT_EQ(device.counters().idle_pool_bytes > 0, !device.is_cpu());

  device.trim();
  const Counters trimmed = device.counters();
  EXPECT_EQ(trimmed.pinned_bytes + trimmed.idle_pinned_bytes, 0);
  EXPECT_EQ(trimmed.staging_bytes, 0);
  EXPECT_EQ(trimmed.idle_pool_bytes, 0);
  round_trip();
}

TEST(HostMemory, AFreedBlockServesTheNextOfItsSize) {
  const auto heap_bytes = [] { return mallinfo2().arena; };
  if (heap_bytes() == 0) GTEST_SKIP() << "a sanitizer has replaced the C library's heap";
  const Stream stream{Device::cpu()};
  const std::size_t before = heap_bytes();
  std::list<std::vector<char>> neighbours;
  for (int round = 0; round < 500; ++round) {
    {
      const Array batch{stream, {1, 100'000}, DType::uint8};
      // Lasting allocations take the slivers that aligning a block leaves beside it.
      for (int size = 24; size < 280; size += 16) neighbours.emplace_back(size);
    }
    stream.sync();
  }
  EXPECT_LT(heap_bytes(), before + (5 << 20));
}

}  // namespace
}  // namespace qferry::test
