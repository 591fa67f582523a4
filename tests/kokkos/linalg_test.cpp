#include "tests/kokkos/support.hpp"
#include "tests/linalg/support.hpp"

namespace qferry::test {
namespace {

using Space = Kokkos::DefaultExecutionSpace;

template <class Layout>
void expect_batch_is_solved(std::int64_t order) {
  std::mt19937_64 random{9};
  const std::array factors{random_factor(random, order), random_factor(random, order)};
  const Kokkos::View<double***, Layout, Space> matrices("matrices", 2, order, order);
  const Kokkos::View<double***, Layout, Space> sides("sides", 2, order, 1);
  const auto given = Kokkos::create_mirror_view(matrices);
  const auto second_column = Kokkos::create_mirror_view(sides);
  for (std::int64_t i = 0; i < 2 * order * order; ++i) {
    const auto [index, row, col] = std::array{i % 2, i / 2 % order, i / 2 / order};
    given(index, row, col) = row >= col ? square_of(factors[index], row, col) : -1;
    second_column(index, row, 0) = square_of(factors[index], row, 1);
  }
  Kokkos::deep_copy(matrices, given);
  Kokkos::deep_copy(sides, second_column);

  const Space space;
  EXPECT_THAT(read_reals(kokkos::cholesky(space, matrices)).values, testing::ElementsAre(0, 0));
  static_cast<void>(kokkos::cholesky_solve(space, matrices, sides));
  const auto actual = host_copy_of(matrices);
  const auto solved = host_copy_of(sides);
  for (std::int64_t i = 0; i < 2 * order * order; ++i) {
    const auto [index, row, col] = std::array{i % 2, i / 2 % order, i / 2 / order};
    ASSERT_NEAR(actual(index, row, col), row >= col ? factors[index].row(row)[col] : -1, 1e-13);
    ASSERT_NEAR(solved(index, row, 0), row == 1 ? 1 : 0, 1e-13);
  }
}

TEST(KokkosLinalg, BatchesInEitherLayout) {
  for (const std::int64_t order : {5, 70}) {
    expect_batch_is_solved<Kokkos::LayoutLeft>(order);
    expect_batch_is_solved<Kokkos::LayoutRight>(order);
  }
}

TEST(KokkosLinalg, FromSamplesToWeights) {
  const Space space;
  const auto x = view_holding<Space>({{2, 2}, {3, 4, 0, 2}});
  const Kokkos::View<double**, Kokkos::LayoutLeft, Space> kernel("kernel", 2, 2);
  const Kokkos::View<double*, Space> weights("weights", 2);
  Kokkos::deep_copy(weights, 1.64);
  kokkos::fidelity_kernel_into(space, x, x, kernel, Angle{}).wait();
  EXPECT_NEAR(host_copy_of(kernel)(0, 1), std::pow(std::cos(3) * std::cos(2), 2), 1e-14);
  static_cast<void>(kokkos::fidelity_kernel_into(space, x, kernel, Amplitude{}));
  static_cast<void>(kokkos::cholesky(space, kernel, Triangle::upper));
  static_cast<void>(kokkos::cholesky_solve(space, kernel, weights, Triangle::upper));
  EXPECT_NEAR(host_copy_of(weights)(1), 1, 1e-14);
  EXPECT_NEAR(read_reals(kokkos::cholesky_logdet(space, kernel)).values[0],
              std::log(1 - 0.64 * 0.64), 1e-14);
}

}  // namespace
}  // namespace qferry::test
