// States too long to compare whole are checked in windows, against oracles for single amplitudes.
#pragma once

#include <algorithm>
#include <functional>

#include "tests/support/support.hpp"

namespace qferry::test {

using AmplitudeAt = std::function<oracle::Amplitude(std::int64_t)>;

template <class Element>
double error_in_windows(const Array& states, std::int64_t row, std::mt19937_64& random,
                        const AmplitudeAt& expected_at, std::int64_t must_cover) {
  constexpr std::int64_t window = 64;
  const std::int64_t length = states.shape().cols;
  std::vector<std::int64_t> starts{0, length - window, must_cover / window * window};
  while (starts.size() < 40)
    starts.push_back(static_cast<std::int64_t>(random() % (length - window)));

  states.wait();
  const auto access = states.access<const Element>(states.stream());
  std::vector<Complex128> actual;
  oracle::State expected;
  for (const std::int64_t start : starts) {
    const auto part = read_states(
        Array{states.stream(),
              device_view(states.device(), access.data() + row * length + start, {1, window})});
    actual.insert(actual.end(), part.values.begin(), part.values.end());
    for (std::int64_t i = 0; i < window; ++i) expected.push_back(expected_at(start + i));
  }
  return relative_error(actual, expected);
}

inline void expect_last_row(const Array& states, std::mt19937_64& random,
                            const AmplitudeAt& expected_at, std::int64_t must_cover = 0) {
  const auto measure = states.dtype() == DType::complex64 ? error_in_windows<Complex64>
                                                          : error_in_windows<Complex128>;
  EXPECT_LE(measure(states, states.shape().rows - 1, random, expected_at, must_cover),
            error_bound(states.dtype()))
      << states.shape() << ' ' << states.dtype();
}

struct KnownIqp {
  Rows<double> samples;
  AmplitudeAt last_row;
};

/// Couples qubits only within three random groups, which makes the state a product of three small
/// ones.
inline KnownIqp grouped_iqp(std::mt19937_64& random, std::int64_t rows, int qubits) {
  std::vector<int> group_of(qubits);
  for (int k = 0; k < qubits; ++k) group_of[k] = k % 3;
  std::shuffle(group_of.begin(), group_of.end(), random);

  auto samples = random_samples(random, "iqp", rows, qubits);
  std::array<std::vector<double>, 3> group_rows;
  std::int64_t col = 0;
  for (; col < qubits; ++col) group_rows[group_of[col]].push_back(samples.at(rows - 1, col));
  for (int j = 0; j < qubits; ++j) {
    for (int k = j + 1; k < qubits; ++k) {
      double& weight = samples.at(rows - 1, col++);
      if (group_of[j] == group_of[k]) {
        group_rows[group_of[j]].push_back(weight);
      } else {
        weight = 0;
      }
    }
  }
  std::array<oracle::State, 3> factors;
  for (int group = 0; group < 3; ++group) {
    const auto size = static_cast<int>(std::count(group_of.begin(), group_of.end(), group));
    factors[group] = oracle::state("iqp", group_rows[group], size);
  }

  return {samples, [=](std::int64_t index) {
            std::array<std::size_t, 3> within{};
            for (int k = qubits - 1; k >= 0; --k)
              within[group_of[k]] = within[group_of[k]] * 2 + (index >> k & 1);
            return factors[0][within[0]] * factors[1][within[1]] * factors[2][within[2]];
          }};
}

}  // namespace qferry::test
