// What only an asynchronous execution space can show.
#include "tests/kokkos/support.hpp"
#include "tests/support/gate.hpp"

namespace qferry::test {
namespace {

using Gpu = Kokkos::DefaultExecutionSpace;
using Samples = Kokkos::View<double**, Gpu>;
using States = Kokkos::View<Kokkos::complex<double>**, Gpu>;

Gpu new_instance() { return Kokkos::Experimental::partition_space(Gpu{}, 1, 1)[0]; }

/// The stream as Kokkos names it, and not as the adapter does.
Stream stream_of(const auto& space) {
  void* handle = nullptr;
  if constexpr (requires { space.cuda_stream(); }) handle = space.cuda_stream();
  if constexpr (requires { space.hip_stream(); }) handle = space.hip_stream();
  return Stream::borrow(Device::best(), handle);
}

/// Everything is allocated and warm beforehand, because Kokkos fences when it allocates or frees.
class KokkosGpu : public testing::Test {
 protected:
  KokkosGpu() {
    copy_by_kernel(space, filled, Samples{"zeros", 300, 8});
    kokkos::encode(space, filled, states, Angle{}).wait();
    copy_by_kernel(space, seen, states);
    Kokkos::fence();
  }

  Gpu space = new_instance();
  std::mt19937_64 random{5};
  Rows<double> samples = random_samples(random, "angle", 300, 8);
  Samples source = view_holding<Gpu>(samples);
  Samples filled{"filled", 300, 8};
  States states{"states", 300, 256};
  States seen{"seen", 300, 256};
};

TEST_F(KokkosGpu, TheCallReturnsAtOnceAndRunsBetweenTheInstancesKernels) {
  Gate gate{stream_of(space)};
  copy_by_kernel(space, filled, source);
  static_cast<void>(kokkos::encode(space, filled, states, Angle{}));
  copy_by_kernel(space, seen, states);
  let_stray_work_run();
  gate.open();
  EXPECT_TRUE(holds_states(host_copy_of(seen), samples, "angle"));
}

TEST_F(KokkosGpu, NoOtherInstanceIsWaitedFor) {
  const Gpu other = new_instance();
  Gate on_other{stream_of(other)};
  Gate on_default{stream_of(Gpu{})};
  kokkos::encode(space, source, states, Angle{}).wait();
  on_other.open();
  on_default.open();
  EXPECT_TRUE(holds_states(host_copy_of(states), samples, "angle"));
}

TEST_F(KokkosGpu, ADroppedViewLivesUntilTheWorkEnds) {
  Gate gate{stream_of(space)};
  const Samples kept = source;
  const Completion done = kokkos::encode(
      space, Kokkos::subview(source, std::pair{0, 300}, Kokkos::ALL), states, Angle{});
  source = {};
  EXPECT_EQ(kept.use_count(), 2);
  gate.open();
  done.wait();
  EXPECT_EQ(kept.use_count(), 1);
  EXPECT_TRUE(holds_states(host_copy_of(states), samples, "angle"));
}

TEST_F(KokkosGpu, TheLastReferenceMayBeOurs) {
  Gate gate{stream_of(space)};
  const Completion done = kokkos::encode(space, source, states, Angle{});
  source = {};  // freeing it here would wait for the gate
  gate.open();
  done.wait();
  EXPECT_TRUE(holds_states(host_copy_of(states), samples, "angle"));
}

TEST_F(KokkosGpu, AnArrayKeepsItsInstance) {
  const Array encoded = kokkos::encode(new_instance(), source, Angle{});
  const Gpu successor = new_instance();
  EXPECT_NE(stream_of(successor).native_handle(), encoded.stream().native_handle());
  EXPECT_TRUE(matches_oracle(encoded, samples, "angle"));
}

TEST_F(KokkosGpu, AViewOfAnArrayWaitsForTheArraysStream) {
  const Stream own{Device::best()};
  const Array input{own, samples};
  const Array encoded = encode(own, input, Phase{});
  const auto copy_out = [&] {
    const auto scope = kokkos::access<const Kokkos::complex<double>>(space, encoded);
    copy_by_kernel(space, seen, scope.view());
  };
  copy_out();
  space.fence();

  Gate gate{own};
  static_cast<void>(encode_into(own, input, encoded, Angle{}));
  copy_out();
  let_stray_work_run();
  gate.open();
  EXPECT_TRUE(holds_states(host_copy_of(seen), samples, "angle"));
}

template <class Memory>
void expect_usable_from_both_sides(const Gpu& space, const Rows<double>& samples) {
  const auto shared = view_holding<Memory, Kokkos::LayoutLeft>(samples);
  const Kokkos::View<Kokkos::complex<float>**, Kokkos::LayoutLeft, Memory> states("states", 300,
                                                                                  256);
  static_cast<void>(kokkos::encode(space, shared, states, Angle{}));
  space.fence();
  EXPECT_TRUE(holds_states(states, samples, "angle"));
  static_cast<void>(kokkos::encode(Kokkos::DefaultHostExecutionSpace{}, shared, states, Phase{}));
  EXPECT_TRUE(holds_states(states, samples, "phase"));
}

TEST_F(KokkosGpu, ManagedAndPinnedViewsServeTheGpuAndTheHost) {
  expect_usable_from_both_sides<Kokkos::SharedSpace>(space, samples);
  expect_usable_from_both_sides<Kokkos::SharedHostPinnedSpace>(space, samples);
}

TEST_F(KokkosGpu, HostMemoryDressedAsADeviceViewIsRefused) {
  const Samples dressed{samples.values.data(), 300, 8};
  EXPECT_ERROR(kokkos::encode(space, dressed, states, Angle{}), InvalidArgument, "host memory");
}

TEST(KokkosGpuDeathTest, FinalizeReleasesTheViewsThatWorkStillHolds) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto finalize_with_work_queued = [] {
    // Hooks run last to first, and so this one after the adapter's.
    static Samples kept{"kept", 300, 8};
    static int references = 0;
    Kokkos::push_finalize_hook([] {
      references = kept.use_count();
      kept = {};
    });
    static_cast<void>(kokkos::encode(Gpu{}, kept, States{"states", 300, 256}, Angle{}));
    const bool was_held = kept.use_count() == 2;
    Kokkos::finalize();
    std::exit(was_held && references == 1 ? 0 : 1);
  };
  EXPECT_EXIT(finalize_with_work_queued(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace qferry::test
