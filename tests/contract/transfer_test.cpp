#include "core/runtime/staging.hpp"
#include "tests/contract/fixture.hpp"

namespace qferry::test {
namespace {

TEST_P(Contract, Rule8PinnedMemoryIsHandedOverOnlyAfterTheCopyIntoIt) {
  const Array source = words_on(stream, few, 100);
  PinnedBuffer<Word> pinned{device, few};
  Gate gate{stream};
  queue_copy(stream, source, pinned);
  gate.open_soon();
  EXPECT_TRUE(counts_from(pinned.span(), 100));
}

TEST_P(Contract, Rule8PinnedMemoryIsHandedOverOnlyAfterTheCopyOutOfIt) {
  PinnedBuffer<Word> pinned{device, few};
  std::iota(pinned.span().begin(), pinned.span().end(), 100);
  Gate gate{stream};
  const Array copy{stream, pinned};
  gate.open_soon();
  std::ranges::fill(pinned.span(), 0);
  EXPECT_TRUE(counts_from(copy, 100));
}

TEST_P(Contract, Rule8APinnedBuffersUsesAreOrderedAcrossStreams) {
  const Array source = words_on(stream, few, 100);
  PinnedBuffer<Word> pinned{device, few};
  Gate gate{stream};
  queue_copy(stream, source, pinned);
  const Array copy{other, pinned};
  EXPECT_TRUE(is_held(other));
  gate.open();
  EXPECT_TRUE(counts_from(copy, 100));
}

TEST_P(Contract, Rule9AnyNumberOfTransfersMayBeInFlight) {
  const Array input = on_device.to(Stream{device});
  input.wait();
  Gate first{stream};
  Gate second{other};
  std::vector<Array> arrays;
  std::vector<HostWords> results;
  for (Word i = 0; i < 24; ++i) {
    const std::size_t count = i % 6 < 2 ? many : few + i;
    const Stream& on = i % 2 == 0 ? stream : other;
    arrays.emplace_back(on, HostWords{count, 1000 * i});
    queue_copy(on, arrays.back(), results.emplace_back(count, 7));
    EXPECT_EQ(arrays.back().shape(), (Shape{1, static_cast<std::int64_t>(count)}));
    EXPECT_EQ(arrays.back().dtype(), DType::uint32);
  }
  EXPECT_TRUE(matches_oracle(encode(input.stream(), input, Angle{}), samples, "angle"));
  for (const HostWords& result : results) EXPECT_TRUE(counts_from(result.span(), 7));
  first.open();
  second.open();
  stream.sync();
  other.sync();
  for (Word i = 0; i < results.size(); ++i) EXPECT_TRUE(counts_from(results[i].span(), 1000 * i));
}

TEST_P(Contract, Rule9HostMemoryIsUsedInStreamOrder) {
  for (const std::size_t count : {few, many}) {
    const Array source = words_on(stream, count, 100);
    const HostWords between{count, 0};
    Gate gate{stream};
    queue_copy(stream, source, between);
    const Array copy{stream, between};
    let_stray_work_run();
    gate.open();
    EXPECT_TRUE(counts_from(copy, 100));
  }
}

TEST_P(Contract, Rule9AMismatchIsRefusedBeforeAnythingIsQueued) {
  const Array array = words_on(stream, few, 100);
  const HostWords shorter{few - 1, 7};
  const Gate gate{other};
  EXPECT_ERROR(copy_into(other, array, shorter), InvalidArgument,
               "cannot copy 1 x 1000 uint32 into 1 x 999 uint32");
  EXPECT_ERROR(copy_into(other, Rows<float>{array.shape()}, array), InvalidArgument, "float32");
  EXPECT_ERROR(copy_into(other, array, array), InvalidArgument, "overlap");
  EXPECT_TRUE(counts_from(array, 100));  // which would wait for `other` had anything been fenced
}

TEST_P(Contract, Rule9BareHostMemoryIsReadBeforeTheCallReturns) {
  for (const std::size_t count : {few, many}) {
    const HostWords host{count, 100};
    Gate gate{stream};
    gate.open_soon();
    const Array copy{stream, host.bare()};
    std::ranges::fill(host.span(), 0);
    EXPECT_TRUE(counts_from(copy, 100));
  }
}

TEST_P(Contract, Rule9BareHostMemoryIsFilledBeforeTheCallReturns) {
  for (const std::size_t count : {few, many}) {
    const Array source = words_on(stream, count, 100);
    const HostWords host{count, 0};
    Gate gate{stream};
    gate.open_soon();
    queue_copy(stream, source, host.bare());
    EXPECT_TRUE(counts_from(host.span(), 100));
  }
}

TEST_P(Contract, Rule9EncodingReadsBareSamplesBeforeItReturnsAndOwnedOnesLater) {
  for (const std::int64_t rows : {50, 150000}) {
    const auto values = random_samples(random, "angle", rows, 4);
    auto scratch = std::make_shared<Rows<double>>(values);
    const Array from_bare = [&] {
      Gate gate{stream};
      gate.open_soon();
      Array states = encode(stream, *scratch, Angle{});
      std::ranges::fill(scratch->values, 0);
      return states;
    }();
    EXPECT_TRUE(matches_oracle(from_bare, values, "angle"));

    Gate gate{stream};
    const Array from_owned = encode(stream, ConstView{*scratch}.owned_by(scratch), Angle{});
    let_stray_work_run();
    scratch->values = values.values;
    scratch.reset();
    gate.open();
    from_owned.wait();
    EXPECT_TRUE(same_bits(read_states(from_owned).values, read_states(from_bare).values));
  }
}

TEST_P(Contract, Rule9AStalledStreamCannotTakeAllTheStaging) {
  const Array large = words_on(stream, many, 0);
  const Array small = words_on(stream, few, 0);
  const std::uint64_t warm = device.counters().staging_bytes;
  const Gate gate{stream};
  // As a Python caller would: a new Stream object for the same queue each time.
  const auto stalled = [&] {
    return device.is_cpu() ? stream : Stream::borrow(device, stream.native_handle());
  };
  for (Word i = 0; i < detail::max_large_lanes + 2; ++i)
    queue_copy(stalled(), HostWords{many, i}, large);
  for (Word i = 0; i < detail::max_small_lanes + 2; ++i)
    queue_copy(stalled(), HostWords{few, i}, small);
  EXPECT_TRUE(counts_from(words_on(other, many, 100), 100));
  EXPECT_TRUE(counts_from(words_on(other, few, 100), 100));
  EXPECT_EQ(device.counters().staging_bytes, warm);
}

TEST_P(Contract, Rule9MoreStreamsThanLanesShareThemWithinTheCap) {
  constexpr std::size_t streams = detail::max_large_lanes + 3;
  std::vector<Array> arrays;
  for (Word i = 0; i < streams; ++i) arrays.push_back(words_on(Stream{device}, many, 0));
  Gate gate{stream};
  gate.open_soon();  // new lanes are pinned below, which may wait for the gate
  for (Word i = 0; i < streams; ++i) {
    arrays[i].stream().wait(stream.record());
    queue_copy(arrays[i].stream(), HostWords{many, 1000 * i}, arrays[i]);
  }
  EXPECT_LE(device.counters().staging_bytes, std::size_t{448} << 20);
  for (Word i = 0; i < streams; ++i) EXPECT_TRUE(counts_from(arrays[i], 1000 * i));
}

TEST_P(Contract, Rule9ASharedLaneIsLeftOnceAnotherIsFree) {
  if (!is_checker(device)) GTEST_SKIP() << "only the checker's lanes stay busy until waited for";
  std::vector<Array> arrays;
  for (Word i = 0; i <= detail::max_large_lanes; ++i)
    arrays.push_back(words_on(Stream{device}, many, 0));
  for (const Array& array : arrays) queue_copy(array.stream(), HostWords{many, 0}, array);
  const Array& newest = arrays.at(arrays.size() - 2);
  const Array& overflowed = arrays.back();
  const Gate gate{newest.stream()};
  queue_copy(newest.stream(), HostWords{many, 0}, newest);
  arrays.front().wait();
  copy_into(overflowed.stream(), HostWords{many, 100}, overflowed).wait();
  EXPECT_TRUE(counts_from(overflowed, 100));
}

TEST_P(Contract, Rule11NoCallWaitsForAnotherStream) {
  const auto use_everything = [&] {
    const Stream own{device};
    const Array input{own, samples};
    EXPECT_TRUE(matches_oracle(encode(own, input, Angle{}).to(stream), samples, "angle"));
    EXPECT_ERROR(encode(own, (Rows<float>{{1, 2}}), Amplitude{}).wait(), BadRow, "row 0");
    PinnedBuffer<Word> pinned{device, many};
    queue_copy(own, Array{own, HostWords{many, 100}.bare()}, pinned);
    EXPECT_TRUE(counts_from(pinned.span(), 100));
    own.sync();
  };
  use_everything();
  for (const Stream& stalled : {Stream::legacy_default(device), other}) {
    const Gate gate{stalled};
    use_everything();
  }
}

TEST_P(Contract, Rule11QueueingNeverBlocksTheHost) {
  static_cast<void>(PinnedBuffer<Word>{device, many});
  const auto wide = std::make_shared<Rows<double>>(random_samples(random, "angle", 100000, 3));
  const ConstView owned = ConstView{*wide}.owned_by(wide);
  encode(stream, owned, Angle{}).wait();

  const std::uint64_t syncs = checker_counts().host_syncs;
  Gate gate{stream};
  const Array states = encode(stream, on_device, Angle{}).to(other);
  static_cast<void>(encode(stream, owned, Angle{}));
  PinnedBuffer<Word> pinned{device, many};
  queue_copy(other, Array{stream, HostWords{many, 100}}, pinned);
  queue_copy(stream, Array{other, pinned}, HostWords{many, 0});
  pinned = {};
  EXPECT_TRUE(is_held(stream));
  gate.open();
  states.wait();
  EXPECT_EQ(checker_counts().host_syncs - syncs, is_checker(device) ? 1 : 0);
  EXPECT_TRUE(matches_oracle(states, samples, "angle"));
}

}  // namespace
}  // namespace qferry::test
