// Sines and cosines four at a time. The C library's, one by one, cost more than a short state's
// stores.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

namespace qferry::hal::cpu {

inline constexpr int sincos_batch = 4;

/// Reads and writes `count` values rounded up to whole batches. The absolute error is below 1e-15.
inline void sines_and_cosines(const double* angles, int count, double* sines, double* cosines) {
  // Taylor's series, which reach float64's precision within a quarter turn by this many terms.
  constexpr int terms = 11;
  constexpr auto coefficients = [] {
    std::array<double, std::size_t{2} * terms> of_power{1};
    for (int k = 1; k < 2 * terms; ++k) of_power[k] = of_power[k - 1] / (k % 2 == 0 ? -k : k);
    return of_power;
  }();
  constexpr double pi_rest = 0x1.1a62633145c07p-53;  // pi less its float64
  constexpr double largest_angle = 0x1p40;
  const auto nearest = [](double value) { return (value + 0x1.8p52) - 0x1.8p52; };

  for (int first = 0; first < count; first += sincos_batch) {
#pragma omp simd
    for (int i = first; i < first + sincos_batch; ++i) {
      const double half_turns = nearest(angles[i] * std::numbers::inv_pi);
      const double rest =
          std::fma(-half_turns, pi_rest, std::fma(-half_turns, std::numbers::pi, angles[i]));
      const double sign = 1 - 2 * std::abs(half_turns - 2 * nearest(half_turns / 2));
      double sine = 0;
      double cosine = 0;
#pragma GCC unroll 11
      for (int power = 2 * terms - 2; power >= 0; power -= 2) {
        sine = sine * (rest * rest) + coefficients[power + 1];
        cosine = cosine * (rest * rest) + coefficients[power];
      }
      sines[i] = sign * rest * sine;
      cosines[i] = sign * cosine;
    }
  }
  for (int i = 0; i < count; ++i) {
    if (std::abs(angles[i]) > largest_angle) sincos(angles[i], &sines[i], &cosines[i]);
  }
}

}  // namespace qferry::hal::cpu
