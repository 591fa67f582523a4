#include "tests/kokkos/support.hpp"

namespace qferry::test {
namespace {

TEST(KokkosCircuit, IsMeasuredAndDifferentiatedOnViews) {
  const Kokkos::DefaultExecutionSpace space;
  Circuit circuit{2};
  const auto w = circuit.weights(2);
  circuit.ry(circuit.features(1)[0] * w[0] + w[1], 0);
  circuit.x(1);
  const Kokkos::View<double**> samples("samples", 5, 1);
  const Kokkos::View<double*> weights("weights", 2);
  const Kokkos::View<double**> ones("ones", 5, 1);
  Kokkos::deep_copy(samples, 3);
  Kokkos::deep_copy(ones, 1);
  const Encoding bound = kokkos::bind(space, circuit, weights);
  Kokkos::deep_copy(weights, 0.25);  // so the angle is 1

  const Kokkos::View<double*> values("values", 5);
  kokkos::expectation(space, samples, bound, {"Z0"}, values).wait();
  EXPECT_NEAR(host_copy_of(values)(4), std::cos(1), 1e-15);
  const Kokkos::View<float**, Kokkos::LayoutLeft> chances("chances", 5, 2);
  kokkos::probabilities(space, samples, bound, {0}, chances).wait();
  EXPECT_NEAR(host_copy_of(chances)(3, 1), (1 - std::cos(1)) / 2, 1e-6);
  const Kokkos::View<std::int64_t**> shots("shots", 5, 3);
  kokkos::sample(space, samples, bound, 1, shots).wait();
  EXPECT_EQ(host_copy_of(shots)(4, 2) / 2, 1);

  const Kokkos::View<double*> slopes("slopes", 2);
  const Gradients into = kokkos::gradients(space, std::nullopt, slopes);
  kokkos::expectation_vjp(space, samples, bound, {"Z0"}, ones, into).wait();
  EXPECT_NEAR(host_copy_of(slopes)(0), -15 * std::sin(1), 1e-13);
  Kokkos::deep_copy(chances, 0);
  Kokkos::deep_copy(Kokkos::subview(chances, Kokkos::ALL, 1), 1);
  kokkos::probabilities_vjp(space, samples, bound, {0}, chances, into).wait();
  EXPECT_NEAR(host_copy_of(slopes)(1), 2.5 * std::sin(1), 1e-13);
  const Kokkos::View<Kokkos::complex<double>**> of_states("cotangents", 5, 4);
  Kokkos::deep_copy(of_states, 1);
  kokkos::encode_vjp(space, samples, bound, of_states, into).wait();
  EXPECT_NEAR(host_copy_of(slopes)(1), 2.5 * (std::cos(0.5) - std::sin(0.5)), 1e-13);
}

}  // namespace
}  // namespace qferry::test
