#include "tests/kokkos/support.hpp"
#include "tests/support/gate.hpp"

namespace qferry::test {
namespace {

using Kokkos::LayoutLeft;
using Kokkos::LayoutRight;
using Kokkos::LayoutStride;
using Amplitude64 = Kokkos::complex<float>;
using Amplitude128 = Kokkos::complex<double>;

template <class Space>
class KokkosViews : public testing::Test {
 protected:
  Space space;
  std::mt19937_64 random{4};
  Rows<double> angles = random_samples(random, "angle", 37, 5);
};

using Host = Kokkos::DefaultHostExecutionSpace;
using Spaces =
    std::conditional_t<std::is_same_v<Host, Kokkos::DefaultExecutionSpace>, testing::Types<Host>,
                       testing::Types<Host, Kokkos::DefaultExecutionSpace>>;
TYPED_TEST_SUITE(KokkosViews, Spaces);

template <class InLayout, class Sample, class OutLayout, class Element, class Space>
void expect_every_encoding(const Space& space, std::mt19937_64& random) {
  for (const std::string_view encoding : Encoding::names()) {
    for (const int qubits : {1, 4, 8, 12}) {
      const Rows<double> samples = random_samples(random, encoding, 35, qubits);
      const Kokkos::View<Element**, OutLayout, Space> states("states", 35, 1 << qubits);
      kokkos::encode(space, view_holding<Space, InLayout, Sample>(samples), states,
                     Encoding::named(encoding))
          .wait();
      EXPECT_TRUE(holds_states(host_copy_of(states), samples, encoding));
    }
  }
}

TYPED_TEST(KokkosViews, LeftAndRightLayoutsInAnyPairing) {
  expect_every_encoding<LayoutLeft, float, LayoutLeft, Amplitude64>(this->space, this->random);
  expect_every_encoding<LayoutLeft, double, LayoutRight, Amplitude64>(this->space, this->random);
  expect_every_encoding<LayoutRight, float, LayoutLeft, Amplitude128>(this->space, this->random);
  expect_every_encoding<LayoutRight, double, LayoutRight, Amplitude128>(this->space, this->random);
}

TYPED_TEST(KokkosViews, SubviewsAndStridedViewsLeaveTheirNeighboursAlone) {
  const Kokkos::View<double**, LayoutLeft, TypeParam> wide("wide", 50, 9);
  const auto samples = Kokkos::subview(wide, std::pair{3, 40}, std::pair{2, 7});
  copy_by_kernel(this->space, samples, view_holding<TypeParam>(this->angles));
  const Kokkos::View<Amplitude128***, LayoutRight, TypeParam> layers("layers", 37, 32, 3);
  const Kokkos::View<Amplitude128**, LayoutStride, TypeParam> states =
      Kokkos::subview(layers, Kokkos::ALL, Kokkos::ALL, 1);

  kokkos::encode(this->space, samples, states, Angle{}).wait();
  const auto host = host_copy_of(layers);
  EXPECT_TRUE(
      holds_states(Kokkos::subview(host, Kokkos::ALL, Kokkos::ALL, 1), this->angles, "angle"));
  for (std::size_t i = 0; i < host.size(); ++i) {
    if (i % 3 != 1) {
      ASSERT_EQ(host.data()[i], Amplitude128{});
    }
  }
}

TEST(KokkosCalls, AreRefusedInsideAParallelRegion) {
  const Kokkos::View<double**, Host> samples("samples", 3, 2);
  const Kokkos::View<Amplitude64**, Host> states("states", 3, 4);
  std::string complaint;
  Kokkos::parallel_for(Kokkos::RangePolicy<Host>(0, 1), [&](int /*index*/) {
    try {
      kokkos::encode(Host{}, samples, states, Angle{}).wait();
    } catch (const InvalidArgument& error) {
      complaint = error.what();
    }
  });
  EXPECT_THAT(complaint, testing::HasSubstr("inside a parallel region"));
}

TYPED_TEST(KokkosViews, ConstPaddedAndFixedWidthViews) {
  const Kokkos::View<const double* [5], TypeParam> samples = view_holding<TypeParam>(this->angles);
  const Kokkos::View<Amplitude64**, LayoutLeft, TypeParam> states(
      Kokkos::view_alloc("states", Kokkos::AllowPadding), 37, 32);
  kokkos::encode(this->space, samples, states, Phase{}).wait();
  // Kokkos cannot copy a padded View between memory spaces.
  const Kokkos::View<Amplitude64**, LayoutLeft, TypeParam> dense("dense", 37, 32);
  copy_by_kernel(this->space, dense, states);
  EXPECT_TRUE(holds_states(host_copy_of(dense), this->angles, "phase"));
}

TYPED_TEST(KokkosViews, ComplexAndIntegerSamples) {
  const Kokkos::View<Amplitude128**, TypeParam> complex("complex", 3, 4);
  Kokkos::deep_copy(complex, Amplitude128{3, -4});
  const HostArray states = kokkos::encode(this->space, complex, Amplitude{}).to_host();
  ASSERT_EQ(states.shape(), (Shape{3, 4}));
  for (const Complex128 value : states.values<Complex128>()) {
    EXPECT_LE(std::abs(value - Complex128{0.3, -0.4}), 1e-15);
  }

  const Rows<double> indices{{3, 1}, {5, 0, 7}};
  const auto whole = view_holding<TypeParam, LayoutLeft, int>(indices);
  EXPECT_TRUE(
      matches_oracle(kokkos::encode(this->space, whole, Basis{}, {.qubits = 3}), indices, "basis"));
}

TEST(KokkosHost, TheCallEndsBeforeItReturnsEvenWithNoBareView) {
  const Stream held{Device::cpu()};
  const Array samples{held, Rows<double>{{1, 2}, {3, 4}}};
  const Array states{held, {1, 2}, DType::complex128};
  Gate gate{held};
  gate.open_soon();
  static_cast<void>(kokkos::encode(Host{}, samples, states, Amplitude{}));
  EXPECT_TRUE(gate.is_open());
}

TYPED_TEST(KokkosViews, NothingIsCopiedOrAllocated) {
  const auto samples = view_holding<TypeParam>(this->angles);
  const Kokkos::View<Amplitude64**, TypeParam> states("states", 37, 32);
  const Device device = kokkos::encode(this->space, samples, Angle{}).device();
  EXPECT_EQ(device.is_cpu(), (std::is_same_v<TypeParam, Host>));
  const auto work_besides_kernels = [&] {
    const Counters now = device.counters();
    return now.allocations + now.bytes_uploaded + now.bytes_downloaded + now.bytes_copied;
  };
  const std::uint64_t before = work_besides_kernels();
  kokkos::encode(this->space, samples, states, Angle{}).wait();
  EXPECT_EQ(work_besides_kernels(), before);
}

TYPED_TEST(KokkosViews, KernelsBeforeAndAfterNeedNoFence) {
  const Rows<double> samples = random_samples(this->random, "iqp", 40, 14);
  const auto source = view_holding<TypeParam>(samples);
  const Kokkos::View<double**, TypeParam> filled("filled", 40, samples.shape.cols);
  const Kokkos::View<Amplitude128**, TypeParam> states("states", 40, 1 << 14);
  const Kokkos::View<Amplitude128**, TypeParam> seen("seen", 40, 1 << 14);

  copy_by_kernel(this->space, filled, source);
  static_cast<void>(kokkos::encode(this->space, filled, states, Iqp{}));
  copy_by_kernel(this->space, seen, states);
  EXPECT_TRUE(holds_states(host_copy_of(seen), samples, "iqp"));
}

TYPED_TEST(KokkosViews, ArraysAreSeenAsViewsAndTakenAsSamples) {
  const auto source = view_holding<TypeParam>(this->angles);
  const Device device = kokkos::encode(this->space, source, Angle{}).device();
  const Stream own{device};
  const Array samples{own, this->angles.shape, DType::float64};
  {
    const auto scope = kokkos::access<double>(this->space, samples);
    copy_by_kernel(this->space, scope.view(), source);
  }
  const Kokkos::View<Amplitude128**, TypeParam> seen("seen", 37, 32);
  {
    const auto scope =
        kokkos::access<const Amplitude128>(this->space, qferry::encode(own, samples, Angle{}));
    EXPECT_EQ(scope.view().use_count(), 0);
    copy_by_kernel(this->space, seen, scope.view());
  }
  EXPECT_TRUE(holds_states(host_copy_of(seen), this->angles, "angle"));

  static_cast<void>(kokkos::encode(this->space, samples, seen, Phase{}));
  EXPECT_TRUE(holds_states(host_copy_of(seen), this->angles, "phase"));
  static_cast<void>(kokkos::encode(this->space, this->angles, seen, IqpZ{}));
  EXPECT_TRUE(holds_states(host_copy_of(seen), this->angles, "iqp-z"));
}

TYPED_TEST(KokkosViews, ErrorsNameTheirCause) {
  this->angles.at(20, 3) = NAN;
  const auto samples = view_holding<TypeParam>(this->angles);
  const auto into = [&](int rows, int cols) {
    const Kokkos::View<Amplitude64**, TypeParam> states("states", rows, cols);
    return kokkos::encode(this->space, samples, states, Angle{});
  };
  const Completion bad = into(37, 32);
  EXPECT_ERROR(bad.wait(), BadRow, "row 20");
  EXPECT_ERROR(into(36, 32), InvalidArgument, "37 rows");
  EXPECT_ERROR(into(37, 30), InvalidArgument, "wrong width");

  const Array states = kokkos::encode(this->space, samples, Angle{});
  EXPECT_ERROR(kokkos::access<Amplitude64>(this->space, states), InvalidArgument, "complex128");
  const Array elsewhere{Stream{Device::open("check:0")}, {2, 2}, DType::float64};
  EXPECT_ERROR(kokkos::access<double>(this->space, elsewhere), InvalidArgument, "are on check:0");
}

TYPED_TEST(KokkosViews, NoRowsGiveNoStates) {
  const Kokkos::View<float**, LayoutLeft, TypeParam> none("none", 0, 3);
  EXPECT_EQ(kokkos::encode(this->space, none, Angle{}).to_host().shape(), (Shape{0, 8}));
}

}  // namespace
}  // namespace qferry::test
