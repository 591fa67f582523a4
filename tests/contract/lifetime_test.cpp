#include <sys/wait.h>
#include <unistd.h>

#include "tests/contract/fixture.hpp"

namespace qferry::test {
namespace {

TEST_P(Contract, Rule1ABlockReturnsToTheStreamItCameFrom) {
  const WatchedMemory memory{device};
  std::optional<Array> array = words_on(stream, few, 100);
  EXPECT_EQ(memory.log().live.begin()->second, stream);
  const Array moved = array->to(other);
  EXPECT_EQ(array->stream(), stream);
  EXPECT_EQ(moved.stream(), other);
  EXPECT_NE(address_of(moved), address_of(*array));
  array.reset();
  EXPECT_EQ(memory.log().live.size(), 1);
  EXPECT_EQ(memory.log().wrong_frees, 0);
  EXPECT_TRUE(counts_from(moved, 100));
}

TEST_P(Contract, Rule1AnArrayKeepsItsStreamAlive) {
  std::optional<Array> input = Array{Stream{device}, samples};
  Gate gate{other};
  const Array states = encode(other, *input, Angle{});
  EXPECT_TRUE(is_held(input->stream()));
  input.reset();
  let_stray_work_run();
  gate.open();
  EXPECT_TRUE(matches_oracle(states, samples, "angle"));
}

TEST_P(Contract, Rule1ABorrowedStreamsOwnerLivesAsLongAsItsArrays) {
  if (device.is_cpu()) {
    EXPECT_ERROR(Stream::borrow(device, stream.native_handle()), InvalidArgument,
                 "no stream handles");
    return;
  }
  auto owner = std::make_shared<Stream>(device);
  const std::weak_ptr<void> watched = owner;
  std::optional<Array> array =
      words_on(Stream::borrow(device, owner->native_handle(), owner), few, 100);
  owner.reset();
  EXPECT_TRUE(counts_from(array->to(stream), 100));
  EXPECT_FALSE(watched.expired());
  array.reset();
  EXPECT_TRUE(watched.expired());
}

TEST_P(Contract, Rule6EmptyMemoryAllocatesNothingAndKeepsItsPlace) {
  const WatchedMemory memory{device};
  const std::uint64_t pinned_bytes = device.counters().pinned_bytes;
  const Array array{stream, {0, 3}, DType::float32};
  const DeviceBuffer<float> buffer{other, 0};
  PinnedBuffer<float> pinned{device, 0};
  copy_into(stream, pinned, buffer).wait();
  const Stream elsewhere{peer_of(device).value_or(Device::cpu())};

  EXPECT_EQ(array.stream(), stream);
  EXPECT_EQ(buffer.stream(), other);
  EXPECT_EQ(buffer.device(), device);
  EXPECT_EQ(array.to(elsewhere).stream(), elsewhere);
  EXPECT_EQ(encode(other, array, Angle{}).stream(), other);
  EXPECT_TRUE(pinned.span().empty());
  EXPECT_EQ(memory.log().allocated_bytes, 0);
  EXPECT_EQ(device.counters().pinned_bytes, pinned_bytes);
}

TEST_P(Contract, Rule10AnOwnerIsHeldUntilItsWorkHasEnded) {
  const auto access = on_device.access<const double>(stream);
  std::shared_ptr<void> owner{nullptr, [](void* /*nothing*/) {}};  // a scope guard
  std::optional<HostWords> host{std::in_place, many, 100};
  const std::array<std::weak_ptr<void>, 2> watched{owner, host->watch()};
  Gate gate{stream};
  const Array states =
      encode(stream, device_view(device, access.data(), samples.shape).owned_by(owner), Angle{});
  const Array words{stream, *host};
  owner.reset();
  host.reset();
  other.sync();
  for (const auto& held : watched) EXPECT_FALSE(held.expired());
  gate.open();
  words.wait();
  for (const auto& held : watched) EXPECT_TRUE(held.expired());
}

TEST_P(Contract, Rule10AnOwnerIsReleasedOnACallersThreadWithNoLockHeld) {
  const HostWords host{many, 100};
  std::optional<std::thread::id> released_on;
  const auto calls_back = [&](void* /*nothing*/) {
    released_on = std::this_thread::get_id();
    EXPECT_TRUE(counts_from(words_on(stream, many, 200), 200));
    EXPECT_EQ(PinnedBuffer<Word>(device, few).size(), few);
  };
  Gate gate{stream};
  const Array array{stream, host.bare().owned_by(std::shared_ptr<void>{nullptr, calls_back})};
  gate.open();
  let_stray_work_run();
  EXPECT_EQ(released_on, std::nullopt);
  array.wait();
  EXPECT_EQ(released_on, std::this_thread::get_id());
}

TEST_P(Contract, Rule10APinnedBlockIsNotReusedUnderItsCopy) {
  static_cast<void>(std::pair{PinnedBuffer<Word>{device, few}, PinnedBuffer<Word>{device, few}});
  PinnedBuffer<Word> pinned{device, few};
  const Word* block = pinned.span().data();
  std::iota(pinned.span().begin(), pinned.span().end(), 100);
  Gate gate{stream};
  const Array copy{stream, pinned};
  pinned = {};
  PinnedBuffer<Word> during{device, few};
  std::ranges::fill(during.span(), 0);
  gate.open();
  EXPECT_TRUE(counts_from(copy, 100));
  PinnedBuffer<Word> after{device, few};
  EXPECT_EQ(after.span().data(), block);
}

TEST_P(Contract, Rule10AReusedHandleIsNotTakenForTheDestroyedStream) {
  const Array target = words_on(other, few, 0);
  std::optional<Stream> destroyed{device};
  void* handle = destroyed->native_handle();
  Gate gate{*destroyed};
  std::optional<HostWords> host{std::in_place, few, 100};
  const std::weak_ptr<void> watched = host->watch();
  queue_copy(*destroyed, *host, target);
  host.reset();
  destroyed.reset();

  const Stream successor{device};
  if (is_checker(device)) {
    EXPECT_EQ(successor.native_handle(), handle);
  }
  EXPECT_TRUE(counts_from(words_on(successor, few, 200), 200));
  EXPECT_FALSE(watched.expired());
  gate.open();
  EXPECT_TRUE(counts_from(target, 100));
}

TEST_P(Contract, Rule12EncodingAllocatesOnlyItsOutput) {
  for (const std::string_view encoding : Encoding::names()) {
    const Array input{stream, random_samples(random, encoding, 2, 17)};
    const WatchedMemory memory{device};
    const Array states = encode_as(stream, input, encoding, 17, DType::complex64);
    encode_into(stream, input, states, Encoding::named(encoding)).wait();
    EXPECT_EQ(memory.log().allocated_bytes, (2 * sizeof(Complex64)) << 17) << encoding;
  }
}

TEST_P(Contract, Rule14RunningOutOfMemoryGivesTheFiguresAndLosesNothing) {
  const std::size_t too_much = device.memory_bytes() + 1;
  EXPECT_THAT([&] { DeviceBuffer<char>(stream, too_much); },
              testing::Throws<OutOfMemory>(testing::AllOf(
                  testing::Property(&OutOfMemory::requested_bytes, too_much),
                  testing::Property(&OutOfMemory::free_bytes, testing::Gt(0)),
                  testing::Property(&OutOfMemory::free_bytes, testing::Lt(too_much)))));
  EXPECT_ERROR(PinnedBuffer<char>(device, std::size_t{1} << 50), OutOfMemory, "pinned");
  EXPECT_TRUE(matches_oracle(encode(stream, on_device, Angle{}), samples, "angle"));
}

struct Leftovers {
  std::vector<Array> arrays;
  PinnedBuffer<Word> pinned;
  std::optional<Completion> completion;
};
Leftovers destroyed_last;  // after the driver has shut down

TEST_P(Contract, Rule15ObjectsMayLiveUntilTheProcessEnds) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_with_work_queued = [&] {
    alarm(15);
    static Leftovers late;
    for (Leftovers* kept : {&destroyed_last, &late}) {
      kept->pinned = PinnedBuffer<Word>{device, many};
      kept->arrays = {encode(Stream::per_thread_default(device), on_device, Angle{}),
                      Array{Stream{device}, HostWords{many, 0}}};
      kept->completion = copy_into(other, kept->arrays.back(), kept->pinned);
    }
    std::exit(0);
  };
  EXPECT_EXIT(exit_with_work_queued(), testing::ExitedWithCode(0), "");
}

TEST_P(Contract, Rule15AForkedChildUsesTheCpuOrIsToldWhyNot) {
#ifdef QFERRY_TEST_THREAD_SANITIZER
  GTEST_SKIP() << "ThreadSanitizer cannot start threads in a forked child";
#endif
  const Array finished = encode(Stream{Device::cpu()}, samples, Angle{});
  finished.wait();
  const Gate gate{stream};
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    EXPECT_ERROR(encode(stream, on_device, Angle{}).wait(), DeviceError, "fork()");
    EXPECT_TRUE(matches_oracle(finished.to(finished.stream()), samples, "angle"));
    const Stream cpu{Device::cpu()};
    EXPECT_TRUE(matches_oracle(encode(cpu, samples, Angle{}), samples, "angle"));
    EXPECT_TRUE(counts_from(words_on(cpu, many, 100), 100));
    std::fflush(stdout);
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace qferry::test
