#include "core/runtime/internals.hpp"
#include "tests/encode/feature_maps.hpp"
#include "tests/linalg/support.hpp"
#include "tests/support/gate.hpp"
#include "tests/support/watched_memory.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(Fidelity);

using StateOf = std::function<oracle::State(Row)>;

Rows<double> fidelities_of(const Rows<double>& x, const Rows<double>& y, const StateOf& state_of) {
  std::vector<oracle::State> others;
  others.reserve(y.shape.rows);
  for (std::int64_t j = 0; j < y.shape.rows; ++j) others.push_back(state_of(y.row(j)));
  Rows<double> expected{{x.shape.rows, y.shape.rows}};
  for (std::int64_t i = 0; i < x.shape.rows; ++i) {
    const oracle::State state = state_of(x.row(i));
    for (std::int64_t j = 0; j < y.shape.rows; ++j) {
      oracle::Amplitude overlap = 0;
      for (std::size_t k = 0; k < state.size(); ++k) overlap += std::conj(state[k]) * others[j][k];
      expected.at(i, j) = static_cast<double>(std::norm(overlap));
    }
  }
  return expected;
}

StateOf plain(std::string_view name, int qubits) {
  return [=](Row row) { return oracle::state(name, row, qubits); };
}

void expect_fidelities(const Array& kernel, const Rows<double>& expected, double slack = 1) {
  kernel.wait();
  ASSERT_EQ(kernel.shape(), expected.shape);
  const Rows<double> actual = read_reals(kernel);
  for (std::size_t i = 0; i < actual.values.size(); ++i) {
    ASSERT_NEAR(actual.values[i], expected.values[i], slack * real_bound(kernel.dtype()))
        << "entry " << i;
    ASSERT_TRUE(actual.values[i] >= 0 && actual.values[i] <= 1);
  }
}

void expect_symmetric(const Array& kernel, const Rows<double>& expected, double slack = 1) {
  expect_fidelities(kernel, expected, slack);
  Rows<double> actual = read_reals(kernel);
  for (std::int64_t i = 0; i < actual.shape.rows; ++i) {
    ASSERT_EQ(actual.at(i, i), 1);
    for (std::int64_t j = 0; j < i; ++j) ASSERT_EQ(actual.at(i, j), actual.at(j, i));
  }
}

void expect_both_forms(const Stream& stream, const Rows<double>& x, const Rows<double>& y,
                       const Encoding& encoding, const StateOf& state_of,
                       FidelityOptions options = {}) {
  const Rows<double> across = fidelities_of(x, y, state_of);
  const Rows<double> own = fidelities_of(x, x, state_of);
  for (const DType dtype : real_types) {
    options.dtype = dtype;
    expect_fidelities(fidelity_kernel(stream, x, y, encoding, options), across);
    expect_symmetric(fidelity_kernel(stream, x, encoding, options), own);
  }
}

TEST_P(Fidelity, OfEveryEncodingIsThatOfItsStates) {
  for (const int qubits : {1, 4}) {
    for (const std::string_view name : plain_encodings) {
      SCOPED_TRACE(name);
      expect_both_forms(stream, random_samples(random, name, 9, qubits),
                        random_samples(random, name, 5, qubits), Encoding::named(name),
                        plain(name, qubits));
    }
    for (const FeatureMap& map : feature_maps(qubits)) {
      SCOPED_TRACE(map.label);
      expect_both_forms(stream, feature_rows(random, 6, qubits), feature_rows(random, 7, qubits),
                        map.encoding, map.oracle);
    }
  }
  const Rows<double> bits{{3, 2}, {0, 1, 1, 1, 0, 1}};
  expect_symmetric(fidelity_kernel(stream, bits, Basis{BitOrder::big}),
                   {{3, 3}, {1, 0, 1, 0, 1, 0, 1, 0, 1}});
}

TEST_P(Fidelity, InTilesOfAnySizeWithinTheBudget) {
  for (const std::string_view name : {"angle", "amplitude", "iqp"}) {
    const auto x = random_samples(random, name, 131, 3);
    const auto y = random_samples(random, name, 66, 3);
    for (const std::size_t budget : {6000, 100'000, 1 << 20}) {
      SCOPED_TRACE(testing::Message{} << name << " in " << budget);
      const FidelityOptions options{.memory_budget = budget};
      expect_both_forms(stream, x, y, Encoding::named(name), plain(name, 3), options);
      const Array samples{stream, x};
      const Array kernel{stream, {131, 131}, DType::float64};
      const WatchedMemory memory{device};
      fidelity_kernel_into(stream, samples, kernel, Encoding::named(name), options).wait();
      EXPECT_LE(memory.log().allocated_bytes, budget);
    }
  }
}

TEST_P(Fidelity, OfStatesLongerThanOnePieceOfASum) {
  expect_both_forms(stream, random_samples(random, "iqp", 2, 14, 0.1),
                    random_samples(random, "iqp", 1, 14, 0.1), Iqp{}, plain("iqp", 14));
  constexpr std::int64_t width = (1 << 20) + 3;
  Rows<float> level{{2, width}, std::vector(2 * width, 0.1F)};
  level.at(1, width - 1) = 0;
  const double share = 1 - 1.0 / width;
  const auto actual = read_reals(fidelity_kernel(stream, level, level, Amplitude{})).values;
  EXPECT_THAT(actual, testing::Pointwise(testing::DoubleNear(5e-5), {1.0, share, share, 1.0}));

  // After the first term, a float32 sum would round away each of the rest.
  Rows<float> peaked{{2, 4096}, std::vector(8192, 0x1p-12F * 0.99F)};
  peaked.at(0, 0) = peaked.at(1, 0) = 1;
  EXPECT_NEAR(read_reals(fidelity_kernel(stream, peaked, Amplitude{})).values[1], 1, 4e-5);
}

TEST_P(Fidelity, OnBothSidesOfTheSwitchToTheLibrary) {
  for (const int qubits : {6, 7, 8, 9}) {
    for (const std::string_view name : {"amplitude", "iqp"}) {
      SCOPED_TRACE(testing::Message{} << name << ", " << qubits << " qubits");
      expect_both_forms(stream, random_samples(random, name, 67, qubits, 0.2),
                        random_samples(random, name, 3, qubits, 0.2), Encoding::named(name),
                        plain(name, qubits));
    }
  }
}

/// What is hard for whole numbers with one scale a row: states that are nearly equal, and one large
/// amplitude beside many that are equal, or hardly reach the last digit.
template <class T>
Rows<T> hard_rows(std::mt19937_64& random, std::int64_t width) {
  std::normal_distribution<float> normal;
  const auto noise = [&] {
    if constexpr (std::is_same_v<T, float>) {
      return normal(random);
    } else {
      return T{normal(random), normal(random)};
    }
  };
  Rows<T> rows{{7, width}};
  for (std::int64_t col = 0; col < width; ++col) {
    rows.at(0, col) = noise();
    rows.at(1, col) = rows.at(0, col) + 1e-3F * noise();
    rows.at(2, col) = 1;
    rows.at(3, col) = 0x1.fcp-9F;
    rows.at(4, col) = 6e-8F;
    rows.at(5, col) = 3e-3F * rows.at(0, col);
    rows.at(6, col) = 1.53e-5F;
  }
  for (const int row : {3, 4, 5, 6}) rows.at(row, 1) = 1;
  return rows;
}

/// Enough rows for a GPU to cut them into slices, as repeats of a few that the oracle works out.
template <class T>
void expect_hard_fidelities(const Stream& stream, std::mt19937_64& random, Shape shape) {
  const Rows<T> few = hard_rows<T>(random, shape.cols);
  Rows<T> x{shape};
  for (std::size_t i = 0; i < x.values.size(); ++i) x.values[i] = few.values[i % few.values.size()];
  const Rows<double> numbers{{7, 1}, {0, 1, 2, 3, 4, 5, 6}};
  Rows<double> known = fidelities_of(numbers, numbers, [&](Row number) {
    const auto row = few.row(static_cast<int>(number[0]));
    return oracle::normalised({row.begin(), row.end()}, std::bit_width(row.size() - 1));
  });
  const auto expected = [&](std::int64_t cols) {
    Rows<double> all{{shape.rows, cols}};
    for (std::int64_t i = 0; i < shape.rows * cols; ++i)
      all.values[i] = known.at(i / cols % 7, i % cols % 7);
    return all;
  };
  // Without slices, the manual's worst case for peaked rows holds.
  const double slack = detail::backend_of(stream.device()).facts().has_byte_products ? 1 : 6;
  expect_symmetric(fidelity_kernel(stream, x, Amplitude{}), expected(shape.rows), slack);
  expect_fidelities(
      fidelity_kernel(stream, x, host_view(x.values.data(), {257, shape.cols}), Amplitude{}),
      expected(257), slack);
}

TEST_P(Fidelity, OfManyLongRowsThatAreNearlyEqualOrPeaked) {
  if (!is_gpu(device)) GTEST_SKIP() << "only a GPU cuts rows into slices";
  expect_hard_fidelities<float>(stream, random, {1030, 513});
  expect_hard_fidelities<Complex64>(stream, random, {259, 301});
  if (is_emulated(device) && is_amd(device)) return;  // it has no slices, and its BLAS is slow
  expect_hard_fidelities<float>(stream, random, {257, 8200});
  if (!is_emulated(device)) expect_hard_fidelities<Complex64>(stream, random, {2100, 20'001});
}

/// Equal rows with one peak. The rest add up to much, but no piece of them shows beside the peak.
template <class T>
void expect_faint_values_to_count(const Stream& stream, Shape shape, float faint) {
  std::vector<T> row(shape.cols, T{faint});
  row[0] = 1;
  const Array one{stream, host_view(row.data(), {1, shape.cols})};
  const auto held = one.access<const T>(stream);
  const ConstView x = device_view(stream.device(), held.data(), shape, Strides{0, 1});
  const Rows<double> ones{{shape.rows, shape.rows}, std::vector(shape.rows * shape.rows, 1.0)};
  expect_symmetric(fidelity_kernel(stream, x, Amplitude{}), ones);
  expect_fidelities(fidelity_kernel(stream, x, x, Amplitude{}), ones);
}

TEST_P(Fidelity, CountsFaintValuesBesideAPeak) {
  expect_faint_values_to_count<float>(stream, {3, (1 << 18) - 5}, 7.5e-6F);
  expect_faint_values_to_count<Complex64>(stream, {2, 1 << 18}, 7.5e-6F);
  if (is_gpu(device) && !is_emulated(device))  // in slices
    expect_faint_values_to_count<float>(stream, {256, 1 << 22}, 1.88e-6F);
}

TEST_P(Fidelity, InSlicesSparesTheGoodRowsAndKeepsToTheBudget) {
  if (!is_gpu(device)) GTEST_SKIP() << "only a GPU cuts rows into slices";
  auto rows = random_samples(random, "amplitude", 520, 9).as<float>();
  rows.at(300, 7) = NAN;
  const Array x{stream, rows};
  const Array kernel{stream, {520, 520}, DType::float32};
  constexpr std::size_t budget = 4 << 20;
  const WatchedMemory memory{device};
  EXPECT_ERROR(
      fidelity_kernel_into(stream, x, kernel, Amplitude{}, {.memory_budget = budget}).wait(),
      BadRow, "row 300");
  EXPECT_LE(memory.log().allocated_bytes, budget);
  const auto values = read_reals(kernel).values;
  for (int i = 0; i < 520 * 520; ++i)
    ASSERT_EQ(std::isnan(values[i]), i / 520 == 300 || i % 520 == 300) << i;
}

TEST_P(Fidelity, ProductsTakeHundredsOfFeatures) {
  const auto x = random_samples(random, "angle", 70, 301, 0.05);
  Rows<double> expected{{70, 70}, std::vector(4900, 1.0)};
  for (std::int64_t i = 0; i < 4900; ++i) {
    for (int k = 0; k < 301; ++k)
      expected.values[i] *= std::pow(std::cos(x.row(i / 70)[k] - x.row(i % 70)[k]), 2);
  }
  expect_symmetric(fidelity_kernel(stream, x, Angle{}), expected);
  expect_symmetric(fidelity_kernel(stream, x.as<float>(), x.as<float>(), Angle{}), expected);
}

TEST_P(Fidelity, AmplitudeTakesAnyMagnitudePaddingAndComplexRows) {
  const Rows<double> x{{3, 2}, {3e300, 4e300, 4e-310, 3e-310, 0, -2}};
  expect_symmetric(fidelity_kernel(stream, x, Amplitude{}, {.dtype = DType::float32}),
                   {{3, 3}, {1, 0.9216, 0.64, 0.9216, 1, 0.36, 0.64, 0.36, 1}});
  const auto padded = [](Row row) {
    oracle::State values{row.begin(), row.end()};
    values.resize(16, 0.7);
    return oracle::normalised(values, 4);
  };
  expect_both_forms(stream, feature_rows(random, 3, 5), Rows<double>{{1, 5}}, Amplitude{0.7},
                    padded, {.qubits = 4});
  const Rows<Complex128> turning{{2, 2}, {{1, 0}, {0, 1}, {1, 0}, {0, -1}}};
  expect_symmetric(fidelity_kernel(stream, turning, Amplitude{}), {{2, 2}, {1, 0, 0, 1}});
  expect_fidelities(
      fidelity_kernel(stream, Rows<std::uint8_t>{{1, 2}, {9, 0}}, turning, Amplitude{}),
      {{1, 2}, {0.5, 0.5}});
}

TEST_P(Fidelity, IntoAnyLayoutOnTheHostOrTheDevice) {
  for (const std::string_view name : {"phase", "iqp"}) {
    const auto x = random_samples(random, name, 5, 2);
    const auto y = random_samples(random, name, 67, 2);
    Rows<double> expected = fidelities_of(x, y, plain(name, 2));
    for (const Strides strides : {Strides{1, 7}, Strides{140, 2}}) {
      Rows<double> memory{{1, 700}, std::vector(700, -1.0)};
      const Array on_device{stream, memory};
      const auto access = on_device.access<double>(stream);
      for (const View& kernel : {host_view(memory.values.data(), {5, 67}, strides),
                                 device_view(device, access.data(), {5, 67}, strides)}) {
        fidelity_kernel_into(stream, x, y, kernel, Encoding::named(name)).wait();
        expect_fidelities(Array{stream, kernel}, expected);
      }
      EXPECT_EQ(std::ranges::count(read_reals(on_device).values, -1), 700 - 5 * 67);
    }
  }
}

TEST_P(Fidelity, ABadRowIsNanAndIsNamed) {
  for (const std::string_view name : {"angle", "amplitude", "qiskit-zz"}) {
    const Encoding encoding = Encoding::named(name);
    const auto good = feature_rows(random, 4, 3);
    auto bad = good;
    bad.at(2, 1) = INFINITY;
    const Array own = fidelity_kernel(stream, bad, encoding, {.memory_budget = 500});
    EXPECT_ERROR(own.wait(), BadRow, "row 2: a value is infinite");
    const Array across = fidelity_kernel(stream, good, bad, encoding);
    EXPECT_ERROR(across.wait(), BadRow, "row 2 of y: a value is infinite");
    EXPECT_ERROR(fidelity_kernel(stream, bad, bad, encoding).wait(), BadRow, "row 2 of x");
    for (int i = 0; i < 16; ++i) {
      EXPECT_EQ(std::isnan(read_reals(own).values[i]), i / 4 == 2 || i % 4 == 2) << name;
      EXPECT_EQ(std::isnan(read_reals(across).values[i]), i % 4 == 2) << name;
    }
    EXPECT_ERROR(cholesky(stream, own).wait(), BadRow, "row 2");
  }
  EXPECT_ERROR(fidelity_kernel(stream, Rows<float>{{1, 9}}, Amplitude{}).wait(), BadRow,
               "all values are zero");
}

TEST_P(Fidelity, IsOrderedWithTheStreamsOfItsArrays) {
  const auto x = feature_rows(random, 4, 3);
  const Rows<double> expected = fidelities_of(x, x, plain("iqp", 2));
  const Array source{stream, x};
  const Stream working{device};
  // Loading a library, or its kernels, may wait for the device.
  for (const bool is_gated : {false, true}) {
    std::optional<Gate> gate;
    if (is_gated) gate.emplace(stream);
    const Array kernel = fidelity_kernel(working, source, Array{stream, source}, Iqp{});
    EXPECT_TRUE(!is_gated || is_held(working));
    gate.reset();
    expect_fidelities(kernel, expected);
  }
}

TEST_P(Fidelity, RefusesWhatDoesNotSuit) {
  Rows<float> x{{3, 3}};
  EXPECT_ERROR(fidelity_kernel(stream, x, Rows<float>{{3, 4}}, Angle{}), InvalidArgument,
               "a row of x has 3 values, but a row of y has 4");
  EXPECT_ERROR(fidelity_kernel(stream, x, Rows<Complex64>{{3, 3}}, Angle{}), InvalidArgument,
               "takes real samples");
  EXPECT_ERROR(fidelity_kernel(stream, Rows<float>{{1, 100}}, QiskitZz{}), InvalidArgument,
               "too large");
  EXPECT_ERROR(fidelity_kernel(stream, x, Angle{}, {.dtype = DType::int32}), InvalidArgument,
               "float32 or float64, not int32");
  EXPECT_ERROR(fidelity_kernel(stream, x, QiskitZz{}, {.memory_budget = 100}), InvalidArgument,
               is_gpu(device) ? "on 3 qubits needs 128 bytes" : "on 3 qubits needs 136 bytes");
  EXPECT_ERROR(fidelity_kernel_into(stream, x, Array(stream, {3, 2}, DType::float32), Angle{}),
               InvalidArgument, "are 3 x 3 float32, not 3 x 2");
  EXPECT_ERROR(fidelity_kernel_into(stream, x, host_view(x.values.data(), x.shape), Angle{}),
               InvalidArgument, "overlap");
  EXPECT_EQ(fidelity_kernel(stream, Rows<float>{{0, 3}}, x, QiskitZz{}).shape(), (Shape{0, 3}));
}

}  // namespace
}  // namespace qferry::test
