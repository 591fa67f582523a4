// Fills a View with angles, encodes it, and reduces over the states, with no fence in between.
#include <cmath>
#include <iostream>
#include <qferry/kokkos.hpp>

namespace {

constexpr int rows = 1000;
constexpr int qubits = 10;
constexpr int amplitudes = 1 << qubits;

KOKKOS_INLINE_FUNCTION double angle_of(int row, int qubit) { return 1e-3 * row + 0.1 * qubit; }

/// The mean of <Z> on qubit 0.
double magnetisation() {
  const Kokkos::DefaultExecutionSpace space;
  using Grid = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;
  const Kokkos::View<double**> angles{"angles", rows, qubits};
  const Kokkos::View<Kokkos::complex<double>**> states{"states", rows, amplitudes};

  Kokkos::parallel_for(
      Grid{space, {0, 0}, {rows, qubits}},
      KOKKOS_LAMBDA(int row, int qubit) { angles(row, qubit) = angle_of(row, qubit); });

  const qferry::Completion done = qferry::kokkos::encode(space, angles, states, qferry::Angle{});

  double total = 0;
  Kokkos::parallel_reduce(
      Grid{space, {0, 0}, {rows, amplitudes}},
      KOKKOS_LAMBDA(int row, int index, double& sum) {
        const double size = Kokkos::abs(states(row, index));
        sum += (index % 2 == 0 ? size : -size) * size;
      },
      total);
  done.wait();  // throws if a row was bad
  return total / rows;
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos{argc, argv};
  const double measured = magnetisation();
  double expected = 0;
  for (int row = 0; row < rows; ++row) expected += std::cos(2 * angle_of(row, 0)) / rows;

  const bool agrees = std::abs(measured - expected) < 1e-10;
  std::cout << "<Z> is " << measured << " on " << Kokkos::DefaultExecutionSpace::name()
            << ", which " << (agrees ? "agrees with" : "is not") << " the formula's " << expected
            << '\n';
  return agrees ? 0 : 1;
} catch (const qferry::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
