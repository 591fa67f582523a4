// States too long to compare whole are checked in windows, against oracles for single amplitudes.
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>

#include "tests/circuit_oracle.hpp"
#include "tests/support.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(LargeStates);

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

void expect_last_row(const Array& states, std::mt19937_64& random, const AmplitudeAt& expected_at,
                     std::int64_t must_cover = 0) {
  const auto measure = states.dtype() == DType::complex64 ? error_in_windows<Complex64>
                                                          : error_in_windows<Complex128>;
  EXPECT_LE(measure(states, states.shape().rows - 1, random, expected_at, must_cover),
            error_bound(states.dtype()))
      << states.shape() << ' ' << states.dtype();
}

void check_products(const Stream& stream, std::mt19937_64& random, std::int64_t rows, int qubits,
                    DType dtype) {
  for (const std::string_view encoding : {"angle", "phase", "iqp-z", "basis"}) {
    SCOPED_TRACE(encoding);
    auto samples = random_samples(random, encoding, rows, qubits, 0.3);
    const bool is_basis = encoding == "basis";
    // Away from the angles at which nearly all of a state lies outside the windows.
    for (double& value : samples.values)
      value = is_basis ? std::ldexp(0.9375, qubits) + 5 : value + 1;
    expect_last_row(
        encode_as(stream, samples, encoding, qubits, dtype), random,
        [&](std::int64_t index) {
          return oracle::product_amplitude(encoding, samples.row(rows - 1), index);
        },
        is_basis ? static_cast<std::int64_t>(samples.values.back()) : 0);
  }
}

/// Couples qubits only within three random groups, which makes the state a product of three small
/// ones.
void check_iqp(const Stream& stream, std::mt19937_64& random, std::int64_t rows, int qubits,
               DType dtype) {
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

  expect_last_row(encode_as(stream, samples, "iqp", qubits, dtype), random,
                  [&](std::int64_t index) {
                    std::array<std::size_t, 3> within{};
                    for (int k = qubits - 1; k >= 0; --k)
                      within[group_of[k]] = within[group_of[k]] * 2 + (index >> k & 1);
                    return factors[0][within[0]] * factors[1][within[1]] * factors[2][within[2]];
                  });
}

/// Likewise, for qiskit-pauli with one letter and one pair, and the groups by remainder.
void check_circuit(const Stream& stream, std::mt19937_64& random, const std::string& pair, int reps,
                   int qubits, DType dtype) {
  const auto samples = random_samples(random, "qiskit-pauli", 1, qubits);
  QubitTuples tuples;
  std::array<std::vector<double>, 3> group_rows;
  std::array<oracle::Tuples, 3> group_tuples;
  for (int k = 0; k < qubits; ++k) {
    group_rows[k % 3].push_back(samples.values[k]);
    if (k < 3) continue;
    tuples.push_back({k, k / 6 * 3 + k % 3});
    group_tuples[k % 3].push_back({k / 3, k / 6});
  }
  std::array<oracle::State, 3> factors;
  for (int group = 0; group < 3; ++group) {
    factors[group] =
        oracle::qiskit_pauli(group_rows[group], {{"Z"}, {pair, group_tuples[group]}}, reps, 2);
  }
  expect_last_row(encode(stream, samples, QiskitPauli{{"Z", pair}, reps, tuples}, {.dtype = dtype}),
                  random, [&](std::int64_t index) {
                    std::array<std::size_t, 3> within{};
                    for (int k = 0; k < qubits; ++k) within[k % 3] |= (index >> k & 1) << k / 3;
                    return factors[0][within[0]] * factors[1][within[1]] * factors[2][within[2]];
                  });
}

void check_amplitude(const Stream& stream, std::mt19937_64& random, std::int64_t rows, int qubits,
                     DType dtype) {
  const auto value_at = [](std::int64_t index) {
    return static_cast<std::int8_t>(index % 251 - 100 + (index >> 28));
  };
  Rows<std::int8_t> samples{{rows, (std::int64_t{1} << qubits) - 3}};
  std::int64_t squares = 0;
  for (std::int64_t col = 0; col < samples.shape.cols; ++col) {
    samples.values[(rows - 1) * samples.shape.cols + col] = value_at(col);
    squares += std::int64_t{value_at(col)} * value_at(col);
  }
  for (std::int64_t row = 0; row < rows - 1; ++row) samples.at(row, 0) = 1;
  const long double length = std::sqrt(static_cast<long double>(squares));
  expect_last_row(encode_as(stream, samples, "amplitude", qubits, dtype), random,
                  [&](std::int64_t index) {
                    return index < samples.shape.cols ? value_at(index) / length : 0;
                  });
}

TEST_P(LargeStates, ProductsAndAmplitude) {
  for (const DType dtype : precisions) {
    check_products(stream, random, 2, 22, dtype);
    check_amplitude(stream, random, 2, 22, dtype);
  }
}

TEST_P(LargeStates, IqpWithEveryPlanOfPasses) {
  for (int qubits = 18; qubits <= 26; ++qubits) {
    if (!is_gpu(device) && qubits > 19 && qubits != 25)
      continue;  // the CPU adds a pass at those two
    for (const DType dtype : precisions)
      check_iqp(stream, random, qubits < 24 ? 2 : 1, qubits, dtype);
  }
}

TEST_P(LargeStates, CircuitsWithEveryPlanOfPasses) {
  // The CPU's passes beyond 19 qubits are those of iqp.
  for (int qubits = 18; qubits <= (is_gpu(device) ? 26 : 19); ++qubits) {
    for (const DType dtype : precisions) {
      check_circuit(stream, random, "ZZ", 3, qubits, dtype);
      if (qubits % 8 == 2) check_circuit(stream, random, "YX", 1, qubits, dtype);
    }
  }
}

TEST_P(LargeStates, IqpWithEveryPairCoupled) {
  const auto samples = random_samples(random, "iqp", 1, 23);
  const oracle::State expected = oracle::state("iqp", samples.row(0), 23);
  for (const DType dtype : precisions) {
    EXPECT_LE(
        relative_error(read_states(encode_as(stream, samples, "iqp", 23, dtype)).values, expected),
        error_bound(dtype));
  }
}

TEST_P(LargeStates, ThirtyTwoQubits) {
  if (std::getenv("QFERRY_TEST_HUGE") == nullptr) {
    GTEST_SKIP() << "takes 36 GiB of " << device << " memory; set QFERRY_TEST_HUGE=1 to run it";
  }
  check_products(stream, random, 1, 32, DType::complex64);
  check_iqp(stream, random, 1, 32, DType::complex64);
  check_amplitude(stream, random, 1, 32, DType::complex64);
  device.memory_resource()->trim();
}

}  // namespace
}  // namespace qferry::test
