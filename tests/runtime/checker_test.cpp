// The checker itself, on the mistakes that a user can still make with foreign pointers.
#include <functional>

#include "tests/support/gate.hpp"
#include "tests/support/words.hpp"

namespace qferry::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Checker : public testing::Test {
 protected:
  Checker() {
    const auto access = array.access<Word>(first);
    escaped = access.data();
    first.sync();
  }

  /// The array's memory, as qferry cannot order it.
  [[nodiscard]] View foreign() const { return device_view(device, escaped, array.shape()); }

  CheckerWatch watch;
  Device device = Device::open("check:2");
  Stream first{device};
  Stream second{device};
  Array array = words_on(first, few, 100);
  Word* escaped = nullptr;
};

TEST_F(Checker, NamesBothOperationsOfARaceAndRefusesTheSecond) {
  const HostWords result{few, 7};
  queue_copy(first, HostWords{few, 200}, foreign());
  EXPECT_THAT(
      [&] { queue_copy(second, foreign(), result); },
      testing::ThrowsMessage<OrderingError>(testing::MatchesRegex(
          "the download on stream [0-9]+ of check:2 reads the memory at 0x[0-9a-f]+, but "
          "nothing orders it after the upload on stream [0-9]+ of check:2, which writes it")));
  watch.expect_reports(1);
  device.trim();
  EXPECT_TRUE(counts_from(result.span(), 7));
}

TEST_F(Checker, FindsEveryKindOfConflictButNotTwoReads) {
  const auto use = [&](const Stream& on, bool writes) {
    const Array own{on, array.shape(), array.dtype()};
    queue_copy(on, writes ? View{own} : foreign(), writes ? foreign() : View{own});
  };
  for (const bool earlier_writes : {false, true}) {
    for (const bool later_writes : {false, true}) {
      use(first, earlier_writes);
      if (earlier_writes || later_writes) {
        EXPECT_THROW(use(second, later_writes), OrderingError);
        watch.expect_reports(1);
      } else {
        use(second, later_writes);
      }
      device.trim();
    }
  }
}

TEST_F(Checker, AcceptsOrderByEventsThroughOtherDevicesAndByTheHost) {
  const Stream between{Device::open("check:3")};
  const std::array<std::function<void()>, 4> ways{[&] { second.wait(first.record()); },
                                                  [&] {
                                                    between.wait(first.record());
                                                    second.wait(between.record());
                                                  },
                                                  [&] { first.sync(); },
                                                  [&] {
                                                    for (const Event end = first.record();
                                                         !end.is_done();)
                                                      std::this_thread::yield();
                                                  }};
  Word value = 0;
  for (const auto& order : ways) {
    queue_copy(first, HostWords{few, value += 1000}, foreign());
    order();
    EXPECT_TRUE(counts_from(Array{second, foreign()}, value));
  }
}

TEST_F(Checker, AnEventCoversOnlyTheWorkBeforeIt) {
  const Event too_early = first.record();
  queue_copy(first, HostWords{few, 200}, foreign());
  second.wait(too_early);
  EXPECT_THROW(Array(second, foreign()), OrderingError);
  watch.expect_reports(1);
}

TEST_F(Checker, WorkThatHasRunIsStillUnorderedAndSoIsAUsersKernel) {
  {
    const auto access = array.access<Word>(first);
    access.data()[0] = 5;
  }
  EXPECT_ERROR(Array(second, foreign()), OrderingError, "after the access on stream");
  watch.expect_reports(1);
}

TEST_F(Checker, DefaultStreamsOrderNothingElse) {
  queue_copy(Stream::legacy_default(device), HostWords{few, 200}, foreign());
  EXPECT_ERROR(Array(Stream::per_thread_default(device), foreign()), OrderingError,
               "default stream");
  watch.expect_reports(1);
  device.trim();
}

TEST_F(Checker, ARaceWithAFreeIsThrownByTheNextWait) {
  const Array copy{second, foreign()};
  array = copy;
  EXPECT_THAT([&] { first.sync(); }, testing::ThrowsMessage<OrderingError>(AllOf(
                                         HasSubstr("the free on"), HasSubstr("the copy on"))));
  EXPECT_NO_THROW(first.sync());
  watch.expect_reports(1);
}

TEST_F(Checker, HistoryOutlivesABlock) {
  const View stale = foreign();
  array = Array{first, {1, 1}, DType::uint8};
  const Array successor{first, stale.shape(), stale.dtype()};
  EXPECT_ERROR(Array(second, stale), OrderingError, "after the allocation on");
  watch.expect_reports(1);
}

TEST_F(Checker, TellsInterleavedViewsApart) {
  const Array states{first, {4, 8}, DType::complex64};
  const auto access = states.access<Complex64>(first);
  first.sync();
  const auto fill = [&](const Stream& on, std::int64_t origin, Strides strides) {
    const auto samples = std::make_shared<Rows<float>>(Rows<float>{{2, 2}});
    static_cast<void>(encode_into(on, ConstView{*samples}.owned_by(samples),
                                  device_view(device, access.data() + origin, {2, 4}, strides),
                                  Angle{}));
  };
  fill(first, 0, {16, 2});
  fill(second, 1, {16, 2});
  fill(second, 8, {16, 1});
  EXPECT_THROW(fill(second, 19, {-4, -1}), OrderingError);
  watch.expect_reports(1);
  second.sync();
}

TEST_F(Checker, RunsWorkAsLateAsItMay) {
  const HostWords result{few, 7};
  const Completion done = copy_into(first, array, result);
  second.sync();
  let_stray_work_run();
  EXPECT_TRUE(counts_from(result.span(), 7));
  done.wait();
  EXPECT_TRUE(counts_from(result.span(), 100));
}

TEST_F(Checker, PoisonsNewAndFreedMemory) {
  const HostArray fresh = Array{first, {1, 5}, DType::float64}.to_host();
  EXPECT_THAT(fresh.values<double>(), testing::Each(testing::IsNan()));
  array = Array{first, {1, 1}, DType::uint8};
  first.sync();
  EXPECT_EQ(escaped[3], 0xffffffff);  // the pool still holds the block
}

TEST_F(Checker, ReportsWorkOnABorrowedStreamThatIsGone) {
  const Stream dangling = Stream::borrow(device, Stream{device}.native_handle());
  EXPECT_ERROR(copy_into(dangling, HostWords{few, 0}, foreign()), OrderingError, "was destroyed");
  watch.expect_reports(1);
}

TEST_F(Checker, CountsHostSyncs) {
  const HostWords host{many, 0};
  const std::uint64_t before = checker_counts().host_syncs;
  const Array uploaded{first, host.bare()};
  EXPECT_EQ(checker_counts().host_syncs - before, 1);
  copy_into(first, uploaded, host).wait();
  EXPECT_EQ(checker_counts().host_syncs - before, 2);
}

}  // namespace
}  // namespace qferry::test
