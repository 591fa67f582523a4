#include <future>

#include "tests/contract/fixture.hpp"

namespace qferry::test {
namespace {

TEST_P(Contract, Rule2AStreamWaitsForAnEvent) {
  Gate gate{stream};
  other.wait(stream.record());
  EXPECT_TRUE(is_held(other));
  gate.open();
  const Event end = other.record();
  while (!end.is_done()) std::this_thread::yield();
}

TEST_P(Contract, Rule2WorkOnAnotherStreamWaitsForTheArraysOwn) {
  const Array array = words_on(stream, few, 100);
  const Array newer = words_on(stream, few, 200);
  Gate gate{stream};
  queue_copy(stream, newer, array);
  const Array copy = array.to(other);
  EXPECT_TRUE(is_held(other));
  gate.open();
  EXPECT_TRUE(counts_from(copy, 200));
}

TEST_P(Contract, Rule2TheArraysStreamWaitsForWorkOnAnother) {
  const Array zeros{stream, Rows<double>{samples.shape}};
  Gate gate{other};
  const Array states = encode(other, on_device, Angle{});
  queue_copy(stream, zeros, on_device);
  EXPECT_TRUE(is_held(stream));
  gate.open();
  EXPECT_TRUE(matches_oracle(states, samples, "angle"));
}

TEST_P(Contract, Rule2AGradientIsFencedBothWaysWithItsInputs) {
  const Array zeros{stream, Rows<double>{samples.shape}};
  const Array ones{stream, Rows<Complex128>{{50, 64}, std::vector<Complex128>(3200, 1)}};
  const HostArray expected = encode_vjp(other, on_device, ones, QiskitZz{}).to_host();
  std::optional<Array> cotangents{std::in_place, stream, Rows<Complex128>{ones.shape()}};
  Gate gate{stream};
  queue_copy(stream, ones, *cotangents);
  const Array gradients = encode_vjp(other, on_device, *cotangents, QiskitZz{});
  cotangents.reset();
  queue_copy(stream, zeros, on_device);
  EXPECT_TRUE(is_held(other));
  gate.open();
  const HostArray actual = gradients.to_host();
  EXPECT_THAT(actual.values<double>(), testing::ElementsAreArray(expected.values<double>()));
}

TEST_P(Contract, Rule2AccessWaitsForEarlierWork) {
  const DeviceBuffer<Word> buffer{stream, few};
  const Array words = words_on(stream, few, 100);
  Gate gate{stream};
  queue_copy(stream, words, buffer);
  gate.open_soon();
  {
    const auto access = buffer.write(other);
    zero_as_user(other, access.data(), few * sizeof(Word));
  }
  const HostArray result = Array{stream, buffer}.to_host();
  EXPECT_THAT(result.values<Word>(), testing::Each(0));
}

TEST_P(Contract, Rule2ACallInsideAnAccessComesBetweenTheUsersKernels) {
  const Array array = words_on(stream, few, 100);
  const HostWords between{few, 7};
  for (const Stream& on : {stream, other}) {
    queue_copy(stream, HostWords{few, 100}, array);
    const auto access = array.access<Word>(other);
    Gate gate{other};
    gate.open_soon();
    zero_as_user(other, access.data(), sizeof(Word));
    const Completion done = copy_into(on, array, between);
    zero_as_user(other, access.data(), few * sizeof(Word));
    done.wait();
    EXPECT_EQ(between.span()[0], 0);
    EXPECT_TRUE(counts_from(between.span().subspan(1), 101));
  }
}

TEST_P(Contract, Rule2AccessFencesEvenWhenItsScopeThrows) {
  std::optional<Gate> gate;
  const auto fail_within_scope = [&] {
    const auto access = on_device.access<const double>(other);
    gate.emplace(other);  // stands for the user's kernel
    throw std::logic_error{"the user's own"};
  };
  EXPECT_THROW(fail_within_scope(), std::logic_error);
  EXPECT_TRUE(is_held(stream));
}

TEST_P(Contract, Rule3ASourceMayBeDestroyedOnceItsCopyIsQueued) {
  const Array noise = words_on(stream, few, 900);
  std::optional<Array> source = words_on(stream, few, 100);
  const void* block = address_of(*source);
  Gate gate{other};
  const Array copy = source->to(other);
  source.reset();
  const Array successor = noise.to(stream);
  if (is_checker(device)) {
    EXPECT_EQ(address_of(successor), block);
  }
  EXPECT_TRUE(is_held(stream));
  gate.open();
  EXPECT_TRUE(counts_from(copy, 100));
  EXPECT_TRUE(counts_from(successor, 900));
}

TEST_P(Contract, Rule3ATargetDroppedEarlyIsNotReusedUnderItsCopy) {
  const Array source = words_on(other, few, 100);
  const Array wanted = words_on(stream, few, 900);
  std::optional<Array> target = words_on(stream, few, 0);
  Gate gate{other};
  queue_copy(other, source, *target);
  target.reset();
  const Array successor = wanted.to(stream);
  EXPECT_TRUE(is_held(stream));
  gate.open();
  other.sync();
  EXPECT_TRUE(counts_from(successor, 900));
}

TEST_P(Contract, Rule4APeerCopyIsFencedBothWays) {
  const std::optional<Device> peer = peer_of(device);
  if (!peer) GTEST_SKIP() << "there is no second device like " << device;
  const Stream there{*peer};
  const Array newer = words_on(stream, few, 200);
  const Array target = words_on(there, few, 0);
  const std::uint64_t counted = peer->counters().bytes_from_peers;
  for (const Stream& mover : {there, other}) {
    std::optional<Array> source = words_on(stream, few, 100);
    Gate before{stream};
    queue_copy(stream, newer, *source);
    Gate during{mover};
    queue_copy(mover, *source, target);
    source.reset();
    before.open();
    EXPECT_TRUE(is_held(stream));
    EXPECT_TRUE(is_held(there));
    during.open();
    EXPECT_TRUE(counts_from(target, 200));
  }
  EXPECT_EQ(peer->counters().bytes_from_peers - counted, 2 * few * sizeof(Word));
}

TEST_P(Contract, Rule4EachDeviceHasItsOwnDefaultStream) {
  const std::optional<Device> peer = peer_of(device);
  if (!peer) GTEST_SKIP() << "there is no second device like " << device;
  for (const auto default_of : {&Stream::legacy_default, &Stream::per_thread_default}) {
    const Array source = words_on(default_of(device), few, 100);
    const Array target = source.to(default_of(*peer));
    target.wait();
    const Gate gate{default_of(device)};
    EXPECT_TRUE(counts_from(target.to(default_of(*peer)), 100));
  }
}

TEST_P(Contract, Rule4ArraysTravelThroughTheCpuBothWays) {
  const Stream cpu{Device::cpu()};
  for (const std::size_t count : {few, many}) {
    const Array there = Array{stream, HostWords{count, 100}}.to(cpu);
    EXPECT_EQ(there.device(), Device::cpu());
    EXPECT_TRUE(counts_from(there.to(other), 100));
  }
}

TEST_P(Contract, Rule4AStreamThatCannotMoveTheMemoryStillOrdersTheCopy) {
  const Stream cpu{Device::cpu()};
  const HostWords newer{few, 200};
  const HostWords host{few, 100};
  const Array array = words_on(stream, few, 0);
  Gate before{cpu};
  queue_copy(cpu, newer, host);
  before.open_soon();
  Gate during{stream};
  queue_copy(cpu, host, array);
  before.open();
  EXPECT_TRUE(is_held(cpu));
  during.open();
  EXPECT_TRUE(counts_from(array, 200));
  cpu.sync();
}

TEST_P(Contract, Rule7AnExplicitDefaultStreamIsThatStream) {
  for (const auto default_of : {&Stream::legacy_default, &Stream::per_thread_default}) {
    const Array states{Stream{device}, {50, 64}, DType::complex128};
    const Array input = on_device.to(states.stream());
    input.wait();
    {
      const Gate most_recently_used{stream};
      encode_into(default_of(device), input, states, Angle{}).wait();
    }
    const Gate gate{default_of(device)};
    static_cast<void>(encode_into(default_of(device), input, states, Angle{}));
    EXPECT_TRUE(is_held(states.stream()));
  }
}

TEST_P(Contract, Rule13ThreadsThatShareTheSentinelDoNotShareAQueue) {
  const Stream sentinel = Stream::per_thread_default(device);
  const Array own = words_on(sentinel, few, 0);
  EXPECT_EQ(words_on(Stream::per_thread_default(device), few, 0).stream(), own.stream());
  std::thread{[&] { EXPECT_NE(words_on(sentinel, few, 0).stream(), own.stream()); }}.join();
}

TEST_P(Contract, Rule13AnArrayOfAThreadsDefaultStreamMayChangeThreads) {
  const Stream sentinel = Stream::per_thread_default(device);
  const Array noise = words_on(stream, few, 900);
  std::optional<Gate> gate;
  std::optional<Array> made;
  std::promise<void> queued;
  std::promise<void> finished;
  std::thread maker{[&] {
    const Array source = words_on(sentinel, few, 100);
    gate.emplace(sentinel);
    made = source.to(sentinel);
    queued.set_value();
    finished.get_future().wait();
  }};
  queued.get_future().wait();
  EXPECT_NE(made->stream().kind(), StreamKind::per_thread_default);
  EXPECT_FALSE(is_held(sentinel));  // this thread's is another queue

  const Array copy = made->to(sentinel);
  made.reset();
  const Array successor = noise.to(sentinel);
  EXPECT_TRUE(is_held(sentinel));
  gate->open();
  finished.set_value();
  maker.join();
  EXPECT_TRUE(counts_from(copy, 100));
  EXPECT_TRUE(counts_from(successor, 900));
}

}  // namespace
}  // namespace qferry::test
