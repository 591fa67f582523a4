#include <cmath>
#include <limits>
#include <numeric>

#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(Accuracy);

void expect_states(const Array& states, const std::vector<oracle::State>& expected) {
  states.wait();
  const Rows<Complex128> actual = read_states(states);
  ASSERT_EQ(actual.shape.rows, expected.size());
  for (std::int64_t row = 0; row < actual.shape.rows; ++row) {
    ASSERT_LE(relative_error(actual.row(row), expected[row]), error_bound(states.dtype()))
        << "row " << row << " of " << actual.shape << ' ' << states.dtype();
  }
}

TEST_P(Accuracy, EveryEncodingAtEverySize) {
  for (const std::string_view encoding : plain_encodings) {
    for (int qubits = 1; qubits <= 17; ++qubits) {
      // Several tiles' worth, and never a whole number of them.
      const auto samples = random_samples(random, encoding, (9000 >> qubits) + 2, qubits);
      EXPECT_TRUE(
          matches_oracle(encode_as(stream, samples.as<float>(), encoding, qubits, DType::complex64),
                         samples, encoding));
      EXPECT_TRUE(matches_oracle(encode_as(stream, samples, encoding, qubits, DType::complex128),
                                 samples, encoding));
    }
  }
}

TEST_P(Accuracy, KnownIqpStateFixesThePairOrder) {
  // Only the pair (0, 2) has a phase, of pi: a controlled Z between the Hadamard layers.
  const Rows<double> samples{{1, 6}, {0, 0, 0, 0, M_PI, 0}};
  expect_states(encode(stream, samples, Iqp{}), {{0.5, 0.5, 0, 0, 0.5, -0.5, 0, 0}});
}

TEST_P(Accuracy, KnownProductStatesFixTheQubitOrder) {
  const std::complex<long double> i{0, 1};
  expect_states(encode(stream, Rows<double>{{1, 2}, {M_PI / 2, 0}}, Angle{}), {{0, 1, 0, 0}});
  expect_states(encode(stream, Rows<double>{{1, 2}, {M_PI / 2, M_PI}}, Phase{}),
                {{0.5L, 0.5L * i, -0.5L, -0.5L * i}});
  expect_states(encode(stream, Rows<double>{{1, 2}, {0, M_PI}}, IqpZ{}), {{0, 0, 1, 0}});
  expect_states(encode(stream, Rows<int>{{1, 1}, {2}}, Basis{}, {.qubits = 2}), {{0, 0, 1, 0}});
  const auto angle = read_states(encode(stream, Rows<double>{{1, 3}, {0.1, 0.2, 0.3}}, Angle{}));
  EXPECT_NEAR(angle.values[0].real(), 0.9316157966884513, 1e-15);
}

TEST_P(Accuracy, LargeAngles) {
  for (const std::string_view encoding : {"angle", "phase", "iqp-z", "iqp"}) {
    for (const double spread : {1e3, 1e6, 1e10, 2e12, 1e30, 1e307}) {
      for (const int qubits : {3, 9, 14}) {
        auto samples = random_samples(random, encoding, 2, qubits, 1);
        for (double& value : samples.values) value *= spread;
        for (const DType dtype : precisions) {
          EXPECT_TRUE(matches_oracle(encode_as(stream, samples, encoding, qubits, dtype), samples,
                                     encoding))
              << spread;
        }
      }
    }
  }
}

TEST_P(Accuracy, AmplitudePadsRowsOfOddLength) {
  expect_states(encode(stream, Rows<double>{{2, 3}, {1, 2, 2, 2, 1, 2}}, Amplitude{}),
                {{1 / 3.L, 2 / 3.L, 2 / 3.L, 0}, {2 / 3.L, 1 / 3.L, 2 / 3.L, 0}});
  expect_states(encode(stream, Rows<float>{{1, 1}, {-7}}, Amplitude{}), {{-1, 0}});
  expect_states(encode(stream, Rows<float>{{1, 2}, {3, 4}}, Amplitude{}, {.qubits = 18}),
                {oracle::normalised({3, 4}, 18)});
}

TEST_P(Accuracy, AmplitudeOfManyShortRows) {
  Rows<float> samples{{70000, 2}};
  for (std::size_t i = 0; i < samples.values.size(); ++i) samples.values[i] = i % 2 == 0 ? 3 : 4;
  expect_states(encode(stream, samples, Amplitude{}),
                std::vector<oracle::State>(70000, {0.6L, 0.8L}));
}

template <class T>
void expect_any_magnitude_works(const Stream& stream, std::vector<T> units) {
  units.push_back(std::numeric_limits<T>::denorm_min());
  units.push_back(std::numeric_limits<T>::min());
  units.push_back(std::ldexp(T{1}, std::numeric_limits<T>::max_exponent - 3));
  // The two values share a thread, a block, or neither.
  for (const int qubits : {1, 10, 17}) {
    const std::int64_t width = std::int64_t{1} << qubits;
    Rows<T> samples{{static_cast<std::int64_t>(units.size()), width}};
    oracle::State expected(width);
    expected.front() = 0.6L;
    expected.back() = 0.8L;
    for (std::int64_t row = 0; row < samples.shape.rows; ++row) {
      samples.at(row, 0) = 3 * units[row];
      samples.at(row, width - 1) = 4 * units[row];
    }
    for (const DType dtype : precisions) {
      expect_states(encode_as(stream, samples, "amplitude", qubits, dtype),
                    std::vector(units.size(), expected));
    }
  }
}

TEST_P(Accuracy, AmplitudeNormNeitherUnderflowsNorOverflows) {
  expect_any_magnitude_works<double>(stream, {1e-12, 1e-160, 1e-136, 1e135, 1e200});
  expect_any_magnitude_works<float>(stream, {0x1p-40F, 0x1p100F});
  expect_states(encode(stream, Rows<float>{{1, 2}, {3e30F, 4e30F}}, Amplitude{}), {{0.6L, 0.8L}});
}

TEST_P(Accuracy, AmplitudeOfWildlyMixedMagnitudes) {
  auto samples = random_samples(random, "amplitude", 4, 17);
  for (std::size_t i = 0; i < samples.values.size(); ++i) {
    samples.values[i] =
        std::ldexp(samples.values[i], static_cast<int>(i / 4096 * 577 % 2000) - 1000);
  }
  for (const DType dtype : precisions) {
    EXPECT_TRUE(
        matches_oracle(encode_as(stream, samples, "amplitude", 17, dtype), samples, "amplitude"));
  }
}

TEST_P(Accuracy, AmplitudeOfComplexSamples) {
  for (const int qubits : {1, 2, 5, 8, 12, 13, 17}) {
    const auto parts = random_samples(random, "amplitude", 6, qubits);
    Rows<Complex128> samples{{3, parts.shape.cols - 1}};
    for (std::size_t i = 0; i < samples.values.size(); ++i)
      samples.values[i] = {parts.values[2 * i], parts.values[2 * i + 1]};
    std::vector<oracle::State> expected;
    expected.reserve(3);
    for (int row = 0; row < 3; ++row) {
      expected.push_back(
          oracle::normalised({samples.row(row).begin(), samples.row(row).end()}, qubits));
    }
    for (const DType dtype : precisions) {
      expect_states(encode_as(stream, samples, "amplitude", qubits, dtype), expected);
      expect_states(encode_as(stream, samples.as<Complex64>(), "amplitude", qubits, dtype),
                    expected);
    }
  }
}

template <class Integer>
void expect_integers_work(const Stream& stream, std::mt19937_64& random) {
  for (const std::string_view encoding : plain_encodings) {
    for (const int qubits : {2, 7, 14}) {
      Rows<Integer> samples{random_samples(random, encoding, 3, qubits).shape};
      for (Integer& value : samples.values) {
        value = static_cast<Integer>(encoding == "basis" ? random() % 4 : random() | 1);
      }
      for (const DType dtype : precisions) {
        EXPECT_TRUE(matches_oracle(encode_as(stream, samples, encoding, qubits, dtype),
                                   samples.template as<double>(), encoding))
            << dtype_of<Integer>;
      }
    }
  }
}

TEST_P(Accuracy, IntegerSamplesOfEveryType) {
  expect_states(encode(stream, Rows<std::uint8_t>{{1, 2}, {30, 40}}, Amplitude{}), {{0.6L, 0.8L}});
  expect_integers_work<std::int8_t>(stream, random);
  expect_integers_work<std::int16_t>(stream, random);
  expect_integers_work<std::int32_t>(stream, random);
  expect_integers_work<std::int64_t>(stream, random);
  expect_integers_work<std::uint8_t>(stream, random);
  expect_integers_work<std::uint16_t>(stream, random);
  expect_integers_work<std::uint32_t>(stream, random);
  expect_integers_work<std::uint64_t>(stream, random);
}

/// From the definition of a 16-bit format whose fraction has `fraction_bits`.
double value_of_short_float(unsigned bits, int fraction_bits) {
  const int top = (1 << (15 - fraction_bits)) - 1;
  const int exponent = static_cast<int>(bits >> fraction_bits) & top;
  const double fraction = std::ldexp(bits % (1U << fraction_bits), -fraction_bits);
  if (exponent == top) return fraction == 0 ? INFINITY : NAN;
  const double size = std::ldexp(exponent == 0 ? 2 * fraction : 1 + fraction, exponent - top / 2);
  return bits < 0x8000 ? size : -size;
}

TEST_P(Accuracy, EveryValueOfBothHalfPrecisionsCountsAsThatFloat) {
  for (const auto& [dtype, fraction_bits] : {std::pair{DType::float16, 10}, {DType::bfloat16, 7}}) {
    std::vector<std::uint16_t> bits(1 << 16);
    std::iota(bits.begin(), bits.end(), 0);
    for (const auto& [encoding, cols] :
         {std::pair{"amplitude", 2}, {"amplitude", 256}, {"angle", 2}, {"iqp", 1}}) {
      Rows<float> floats{{std::ssize(bits) / cols, cols}};
      for (const auto value : bits) {
        floats.values[value] = static_cast<float>(value_of_short_float(value, fraction_bits));
      }
      const ConstView halves{bits.data(), dtype, floats.shape, {cols, 1}, std::nullopt};
      const Array states = encode(stream, halves, Encoding::named(encoding));
      const auto actual = read_states(states).values;
      const auto expected = read_states(encode(stream, floats, Encoding::named(encoding))).values;
      EXPECT_TRUE(std::ranges::equal(actual, expected,
                                     [](Complex128 a, Complex128 b) {
                                       return std::abs(a - b) < 1e-7 ||
                                              (std::isnan(a.real()) && std::isnan(b.real()));
                                     }))
          << dtype << ' ' << encoding;
      EXPECT_THROW(states.wait(), BadRow);
    }
  }
}

TEST_P(Accuracy, DefaultsFollowTheSamples) {
  const Rows<double> samples{{1, 3}, {1, 2, 3}};
  EXPECT_EQ(encode(stream, samples, Amplitude{}).shape(), (Shape{1, 4}));
  EXPECT_EQ(encode(stream, samples, Angle{}).shape(), (Shape{1, 8}));
  EXPECT_EQ(encode(stream, samples, Iqp{}).shape(), (Shape{1, 4}));
  EXPECT_EQ(encode(stream, samples, Angle{}).dtype(), DType::complex128);
  EXPECT_EQ(encode(stream, samples.as<Complex128>(), Amplitude{}).dtype(), DType::complex128);
  EXPECT_EQ(encode(stream, samples.as<float>(), Angle{}).dtype(), DType::complex64);
  EXPECT_EQ(encode(stream, samples.as<std::int64_t>(), Angle{}).dtype(), DType::complex64);
}

}  // namespace
}  // namespace qferry::test
