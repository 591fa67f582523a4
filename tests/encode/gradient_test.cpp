// The oracle is a central difference of the long double states.
#include <algorithm>
#include <cmath>

#include "tests/encode/feature_maps.hpp"
#include "tests/support/watched_memory.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(Gradient);

Rows<Complex128> random_cotangents(std::mt19937_64& random, std::int64_t rows, int qubits) {
  Rows<Complex128> cotangents{{rows, std::int64_t{1} << qubits}};
  std::uniform_real_distribution<float> part{-1, 1};
  for (Complex128& value : cotangents.values) value = {part(random), part(random)};
  return cotangents;
}

template <class T>
Rows<T> read_gradients(const Array& gradients) {
  Rows<T> rows{gradients.shape()};
  try {
    copy_into(gradients.stream(), gradients, host_view(rows.values.data(), rows.shape)).wait();
  } catch (const BadRow&) {
    // Its row is still copied.
  }
  return rows;
}

/// The derivative of Re <cotangent, state> along `direction`.
double derivative(const FeatureMap& map, Row row, Row direction,
                  std::span<const Complex128> cotangent) {
  constexpr double step = 0x1p-26;
  long double difference = 0;
  for (const double sign : {1.0, -1.0}) {
    std::vector<double> moved{row.begin(), row.end()};
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += sign * step * direction[i];
    const oracle::State state = map.oracle(moved);
    for (std::size_t i = 0; i < state.size(); ++i) {
      difference +=
          sign * (cotangent[i].real() * state[i].real() + cotangent[i].imag() * state[i].imag());
    }
  }
  return static_cast<double>(difference / (2 * step));
}

/// Along a random direction that moves every value, in which no wrong entry can hide.
void expect_gradient(const Stream& stream, std::mt19937_64& random, const FeatureMap& map,
                     const Rows<double>& samples, int qubits) {
  const auto cotangents = random_cotangents(random, samples.shape.rows, qubits);
  const auto wide = read_gradients<double>(encode_vjp(stream, samples, cotangents, map.encoding));
  const auto narrow = read_gradients<float>(
      encode_vjp(stream, samples.as<float>(), cotangents.as<Complex64>(), map.encoding));
  const std::int64_t row =
      samples.shape.rows - 1 - static_cast<std::int64_t>(qubits > 9 ? 0 : random() % 3);
  std::vector<double> direction;
  double along = 0;
  for (const double derivative : wide.row(row)) {
    direction.push_back(static_cast<double>(random() % 1024) / 512 - 1023.0 / 1024);
    along += derivative * direction.back();
  }
  SCOPED_TRACE(testing::Message{} << map.label << ", " << qubits << " qubits");
  const double size =
      1 + std::abs(std::ranges::max(wide.values, {}, [](double x) { return std::abs(x); }));
  EXPECT_NEAR(along, derivative(map, samples.row(row), direction, cotangents.row(row)),
              1e-9 * size);
  for (std::size_t i = 0; i < wide.values.size(); ++i)
    ASSERT_NEAR(narrow.values[i], wide.values[i], 1e-4 * size);
}

TEST_P(Gradient, OfTheFeatureMaps) {
  for (const int qubits : switch_qubits) {
    const auto samples = feature_rows(random, rows_past_a_block(qubits), qubits);
    for (const FeatureMap& map : feature_maps(qubits))
      expect_gradient(stream, random, map, samples, qubits);
  }
}

TEST_P(Gradient, OfTheOtherEncodings) {
  for (const char* name : {"amplitude", "angle", "phase", "iqp-z", "iqp"}) {
    for (const int qubits : {1, 2, 4, 5, 7, 9, 10, 12, 13, 15}) {
      expect_gradient(
          stream, random,
          {name, Encoding::named(name), [&](Row row) { return oracle::state(name, row, qubits); }},
          random_samples(random, name, rows_past_a_block(qubits), qubits), qubits);
    }
  }
}

TEST_P(Gradient, OfPaddedRows) {
  for (const double pad : {0.0, 0.7}) {
    for (const int qubits : {3, 13}) {
      const auto padded = [&](Row row) {
        oracle::State values{row.begin(), row.end()};
        values.resize(std::size_t{1} << qubits, pad);
        return oracle::normalised(values, qubits);
      };
      expect_gradient(stream, random, {"padded", Amplitude{pad}, padded},
                      feature_rows(random, 4, 5), qubits);
    }
  }
}

TEST_P(Gradient, OfComplexSamplesOfAnyMagnitude) {
  // The state is (0.6 i, 0.8), so 0.6 of the cotangent lies along it.
  const Rows<Complex128> cotangents{{1, 2}, {{1, 1}, {0, 2}}};
  for (const double unit : {1.0, 1e-200, 1e200}) {
    const Rows<Complex128> samples{{1, 2}, {{0, 3 * unit}, {4 * unit, 0}}};
    auto gradients =
        read_gradients<Complex128>(encode_vjp(stream, samples, cotangents, Amplitude{}));
    for (Complex128& value : gradients.values) value *= 5 * unit;
    EXPECT_LE(relative_error(gradients.values, {{1, 0.64L}, {-0.48L, 2}}), 1e-15);
  }
}

TEST_P(Gradient, TakesAnyStridesOnTheHostOrTheDevice) {
  const auto samples = feature_rows(random, 5, 3);
  const auto one = random_cotangents(random, 1, 3);
  const Array on_device{stream, one};
  const auto access = on_device.access<const Complex128>(stream);
  const ConstView repeated = device_view(device, access.data(), {5, 8}, Strides{0, 1});
  for (const FeatureMap& map : feature_maps(3)) {
    const auto expected = read_gradients<double>(
        encode_vjp(stream, Array{stream, samples}, Array{stream, repeated}, map.encoding));
    Rows<double> by_columns{{3, 5}};
    encode_vjp_into(stream, samples, repeated,
                    host_view(by_columns.values.data(), {5, 3}, Strides{1, 5}), map.encoding)
        .wait();
    for (int i = 0; i < 15; ++i)
      ASSERT_EQ(by_columns.at(i % 3, i / 3), expected.values[i]) << map.label;
  }
}

TEST_P(Gradient, OfABadRowIsNanAndIsReported) {
  auto samples = feature_rows(random, 3, 6);
  samples.at(1, 1) = NAN;
  std::vector<std::pair<Encoding, int>> cases{{Amplitude{}, 3}, {Iqp{}, 3}, {Angle{}, 6}};
  for (const FeatureMap& map : feature_maps(6)) cases.emplace_back(map.encoding, 6);
  for (const auto& [encoding, qubits] : cases) {
    const Array gradients =
        encode_vjp(stream, samples, random_cotangents(random, 3, qubits), encoding);
    EXPECT_ERROR(gradients.wait(), BadRow, "row 1: a value is NaN");
    const auto values = read_gradients<double>(gradients).values;
    for (int i = 0; i < 18; ++i) EXPECT_EQ(std::isnan(values[i]), i / 6 == 1) << encoding.name();
  }
}

TEST_P(Gradient, MemoryDoesNotGrowWithTheRepeats) {
  const Array samples{stream, feature_rows(random, 4, 8)};
  const Array cotangents{stream, random_cotangents(random, 4, 8)};
  const Array gradients{stream, samples.shape(), DType::float64};
  const auto bytes_for = [&](const Encoding& encoding) {
    const WatchedMemory memory{device};
    encode_vjp_into(stream, samples, cotangents, gradients, encoding).wait();
    return memory.log().allocated_bytes;
  };
  const std::size_t sums = sizeof(double) * 4 * 8;
  const std::size_t states = sizeof(Complex128) * 4 * 256;
  for (const int reps : {1, 12}) {
    EXPECT_EQ(bytes_for(QiskitZ{reps}), sums);
    EXPECT_EQ(bytes_for(QiskitZz{reps}), sums + 2 * states);
  }
  // As a circuit it has tables for the gates of one repeat too.
  EXPECT_EQ(bytes_for(QiskitPauli{{"XY"}, 12}), bytes_for(QiskitPauli{{"XY"}, 50}));
  EXPECT_LT(bytes_for(QiskitPauli{{"XY"}, 12}), 4 * states);
}

TEST_P(Gradient, OfMoreRowsThanTheWorkspaceHolds) {
  constexpr std::int64_t rows = 2048 + 3;
  auto samples = feature_rows(random, rows, 12);
  samples.at(rows - 2, 0) = INFINITY;
  const Array one{stream, random_cotangents(random, 1, 12)};
  const auto access = one.access<const Complex128>(stream);
  const Array gradients =
      encode_vjp(stream, samples, device_view(device, access.data(), {rows, 4096}, Strides{0, 1}),
                 PennyLaneIqp{});
  EXPECT_ERROR(gradients.wait(), BadRow, "row 2049");
  const Array alone =
      encode_vjp(stream, host_view(samples.row(rows - 1).data(), {1, 12}), one, PennyLaneIqp{});
  EXPECT_TRUE(std::ranges::equal(read_gradients<double>(gradients).row(rows - 1),
                                 read_gradients<double>(alone).values));
}

TEST_P(Gradient, RefusesWhatDoesNotSuit) {
  Rows<float> samples{{2, 2}, {1, 2, 3, 4}};
  const Rows<Complex64> cotangents{{2, 4}};
  EXPECT_ERROR(encode_vjp(stream, samples, cotangents, Basis{}), InvalidArgument,
               "basis has no gradient");
  EXPECT_ERROR(encode_vjp(stream, samples, samples, Angle{}), InvalidArgument,
               "cotangents are complex64");
  EXPECT_ERROR(encode_vjp(stream, samples, (Rows<Complex64>{{3, 4}}), Angle{}), InvalidArgument,
               "but the cotangents have 3");
  EXPECT_ERROR(encode_vjp(stream, samples, (Rows<Complex64>{{2, 8}}), Angle{}), InvalidArgument,
               "takes 3 values");
  EXPECT_ERROR(
      encode_vjp_into(stream, samples, cotangents, Array(stream, {2, 2}, DType::int32), Angle{}),
      InvalidArgument, "are float32 or float64, not 2 x 2 int32");
  EXPECT_ERROR(encode_vjp_into(stream, samples, cotangents,
                               host_view(samples.values.data(), {2, 2}), Angle{}),
               InvalidArgument, "overlap");
  EXPECT_EQ(encode_vjp(stream, Rows<float>{{0, 2}}, Rows<Complex64>{{0, 4}}, QiskitZz{}).shape(),
            (Shape{0, 2}));
}

}  // namespace
}  // namespace qferry::test
