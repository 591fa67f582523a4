#include <cstdlib>
#include <numeric>

#include "tests/encode/circuit_oracle.hpp"
#include "tests/encode/large_states.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(LargeStates);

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

void check_iqp(const Stream& stream, std::mt19937_64& random, std::int64_t rows, int qubits,
               DType dtype) {
  const KnownIqp iqp = grouped_iqp(random, rows, qubits);
  expect_last_row(encode_as(stream, iqp.samples, "iqp", qubits, dtype), random, iqp.last_row);
}

/// As grouped_iqp, for qiskit-pauli with one letter and one pair, and the groups by remainder.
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

int max_qubits_on(Device device) { return is_emulated(device) ? 19 : 26; }

TEST_P(LargeStates, ProductsAndAmplitude) {
  const int qubits = std::min(22, max_qubits_on(device));
  for (const DType dtype : precisions) {
    check_products(stream, random, 2, qubits, dtype);
    check_amplitude(stream, random, 2, qubits, dtype);
  }
}

TEST_P(LargeStates, IqpWithEveryPlanOfPasses) {
  for (int qubits = 18; qubits <= max_qubits_on(device); ++qubits) {
    if (!is_gpu(device) && qubits > 19 && qubits != 25)
      continue;  // the CPU adds a pass at those two
    for (const DType dtype : precisions)
      check_iqp(stream, random, qubits < 24 ? 2 : 1, qubits, dtype);
  }
}

TEST_P(LargeStates, CircuitsWithEveryPlanOfPasses) {
  // The CPU's passes beyond 19 qubits are those of iqp.
  for (int qubits = 18; qubits <= (is_gpu(device) ? max_qubits_on(device) : 19); ++qubits) {
    for (const DType dtype : precisions) {
      check_circuit(stream, random, "ZZ", 3, qubits, dtype);
      if (qubits % 8 == 2) check_circuit(stream, random, "YX", 1, qubits, dtype);
    }
  }
}

TEST_P(LargeStates, IqpWithEveryPairCoupled) {
  if (is_emulated(device)) GTEST_SKIP() << "too large for an emulated GPU";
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
