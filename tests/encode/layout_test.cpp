// Where the samples and states lie, and how many there are, never changes a row's bits.
#include <algorithm>

#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(Layout);

/// A matrix somewhere inside a larger block, with its strides and origin counted in elements.
struct Placement {
  Strides strides;
  std::int64_t origin;
  std::int64_t block_length;

  [[nodiscard]] std::int64_t at(std::int64_t row, std::int64_t col) const {
    return origin + row * strides.row + col * strides.col;
  }
};

/// Row- or column-major, with or without gaps, forwards or backwards.
Placement random_placement(std::mt19937_64& random, Shape shape) {
  const auto below = [&](int bound) { return static_cast<std::int64_t>(random() % bound); };
  const std::int64_t inner = below(3) == 0 ? 2 : 1;
  const bool row_major = below(3) != 0;
  const std::int64_t outer = inner * (row_major ? shape.cols : shape.rows) + below(2) * below(4);
  Placement place{row_major ? Strides{outer, inner} : Strides{inner, outer}, below(5), 0};
  place.block_length = place.at(shape.rows - 1, shape.cols - 1) + 1 + 64;
  if (below(4) == 0) {
    place.origin = place.at(shape.rows - 1, 0);
    place.strides.row *= -1;
  }
  if (below(4) == 0) {
    place.origin = place.at(0, shape.cols - 1);
    place.strides.col *= -1;
  }
  return place;
}

struct Case {
  std::string_view encoding;
  int qubits;
  Rows<double> samples;
  std::map<std::string, std::string> options = {};
};

Case random_case(std::mt19937_64& random, int trial) {
  const std::string_view encoding = Encoding::names()[trial % Encoding::names().size()];
  const auto qubits = static_cast<int>(1 + random() % 15);
  const auto rows = static_cast<std::int64_t>(1 + random() % ((6000 >> qubits) + 3));
  Rows<double> samples = random_samples(random, encoding, rows, qubits);
  if (encoding == "amplitude" && random() % 2 == 0) {
    samples.shape.cols = static_cast<std::int64_t>(1 + random() % samples.shape.cols);
  }
  return {encoding, qubits, std::move(samples)};
}

TEST_P(Layout, StridedSamplesOnTheHostOrTheDevice) {
  for (int trial = 0; trial < 120; ++trial) {
    auto [encoding, qubits, samples, options] = random_case(random, trial);
    const DType dtype = precisions[random() % 2];
    SCOPED_TRACE(testing::Message{} << "trial " << trial << ": " << encoding << ", " << qubits
                                    << " qubits");
    const Array plain = encode_as(stream, samples, encoding, qubits, dtype);
    ASSERT_TRUE(matches_oracle(plain, samples, encoding));

    const Placement place = random_placement(random, samples.shape);
    Rows<double> block{{1, place.block_length}};
    std::fill(block.values.begin(), block.values.end(), NAN);
    for (std::int64_t row = 0; row < samples.shape.rows; ++row) {
      for (std::int64_t col = 0; col < samples.shape.cols; ++col)
        block.values[place.at(row, col)] = samples.at(row, col);
    }
    const Array uploaded{stream, block};
    const auto access = uploaded.access<const double>(stream);
    for (const ConstView& view :
         {ConstView{host_view(block.values.data() + place.origin, samples.shape, place.strides)},
          device_view(device, access.data() + place.origin, samples.shape, place.strides)}) {
      const Array strided = encode_as(stream, view, encoding, qubits, dtype);
      strided.wait();
      ASSERT_TRUE(same_bits(read_states(strided).values, read_states(plain).values));
    }
  }
}

/// The block is made of reals, so that the states can start half an amplitude into it.
template <class Real>
void expect_writes_only_the_states(const Stream& stream, const Case& input, const Placement& place,
                                   int skew, bool on_host) {
  using Element = std::complex<Real>;
  const Array plain =
      encode_as(stream, input.samples, input.encoding, input.qubits, dtype_of<Element>);
  Rows<Complex128> states = read_states(plain);
  Rows<Real> block{{1, 2 * place.block_length + 1}};
  std::fill(block.values.begin(), block.values.end(), Real{77});
  std::vector<Real> expected = block.values;
  for (std::int64_t row = 0; row < states.shape.rows; ++row) {
    for (std::int64_t col = 0; col < states.shape.cols; ++col) {
      expected[2 * place.at(row, col) + skew] = static_cast<Real>(states.at(row, col).real());
      expected[2 * place.at(row, col) + skew + 1] = static_cast<Real>(states.at(row, col).imag());
    }
  }

  const auto encode_at = [&](Real* base, std::optional<Device> where) {
    const View view{base + 2 * place.origin + skew, dtype_of<Element>, states.shape, place.strides,
                    where};
    return encode_into(stream, input.samples, view, Encoding::named(input.encoding));
  };
  if (on_host) {
    encode_at(block.values.data(), std::nullopt);  // no wait: bare host memory is filled on return
  } else {
    const Array uploaded{stream, block};
    const auto access = uploaded.access<Real>(stream);
    encode_at(access.data(), stream.device()).wait();
    const HostArray result = uploaded.to_host();
    std::copy_n(result.values<Real>().begin(), block.values.size(), block.values.begin());
  }
  ASSERT_TRUE(bytes_of(block.values) == bytes_of(expected));
}

TEST_P(Layout, StridedAndMisalignedStatesLeaveEveryOtherByteAlone) {
  for (int trial = 0; trial < 180; ++trial) {
    const Case input = random_case(random, trial);
    SCOPED_TRACE(testing::Message{} << "trial " << trial << ": " << input.encoding << ", "
                                    << input.qubits << " qubits");
    const Placement place =
        random_placement(random, {input.samples.shape.rows, std::int64_t{1} << input.qubits});
    const auto check = random() % 2 == 0 ? expect_writes_only_the_states<float>
                                         : expect_writes_only_the_states<double>;
    const int skew = random() % 3 == 0 ? 1 : 0;
    check(stream, input, place, skew, random() % 4 == 0);
  }
}

TEST_P(Layout, RowsOneLongerOrShorterThanEveryInternalChunk) {
  for (int bits = 1; bits <= 16; ++bits) {
    for (const int extra : {-1, 1}) {
      Case input{"amplitude", bits + 1, random_samples(random, "amplitude", 2, bits + 1)};
      input.samples.shape.cols = (1 << bits) + extra;
      SCOPED_TRACE(input.samples.shape);
      for (const DType dtype : precisions) {
        EXPECT_TRUE(matches_oracle(encode_as(stream, input.samples, "amplitude", bits + 1, dtype),
                                   input.samples, "amplitude"));
      }
      expect_writes_only_the_states<float>(stream, input, {{2 << bits, 1}, 0, (4 << bits) + 64}, 0,
                                           false);
    }
  }
}

TEST_P(Layout, BitsDependOnNeitherTheRunNorTheBatch) {
  for (const std::string_view encoding : plain_encodings) {
    for (const int qubits : {1, 4, 7, 12, 14, 17}) {
      // Past the size at which the CPU's stores go around the cache.
      const std::int64_t rows =
          ((qubits < 4 || is_emulated(device) ? 5000 : 1100000) >> qubits) + 1;
      const auto samples = random_samples(random, encoding, rows, qubits);
      for (const DType dtype : precisions) {
        SCOPED_TRACE(testing::Message{} << encoding << ", " << qubits << " qubits, " << dtype);
        const auto batch = read_states(encode_as(stream, samples, encoding, qubits, dtype));
        ASSERT_TRUE(same_bits(
            batch.values, read_states(encode_as(stream, samples, encoding, qubits, dtype)).values));
        for (const std::int64_t row : {std::int64_t{0}, rows / 3, rows - 1}) {
          const ConstView alone = host_view(samples.row(row).data(), {1, samples.shape.cols});
          ASSERT_TRUE(
              same_bits(batch.row(row),
                        read_states(encode_as(stream, alone, encoding, qubits, dtype)).values));
        }
      }
    }
  }
}

template <class T>
Rows<T> transposed(const Rows<T>& matrix) {
  Rows<T> result{{matrix.shape.cols, matrix.shape.rows}};
  for (std::int64_t row = 0; row < matrix.shape.rows; ++row) {
    for (std::int64_t col = 0; col < matrix.shape.cols; ++col)
      result.at(col, row) = matrix.row(row)[col];
  }
  return result;
}

/// Gives the states row by row, and the call's status.
template <class Sample, class Real>
std::pair<Rows<Complex128>, std::string> encode_laid_out(const Stream& stream, const Case& input,
                                                         bool columns_in, bool columns_out) {
  const Shape shape = input.samples.shape;
  const Shape whole{shape.rows, std::int64_t{1} << input.qubits};
  const auto strides = [](Shape of, bool columns) {
    return columns ? Strides{1, of.rows} : Strides{of.cols, 1};
  };
  const Rows<Sample> values = input.samples.as<Sample>();
  const Array samples{stream, columns_in ? transposed(values) : values};
  const Array states{stream, columns_out ? Shape{whole.cols, whole.rows} : whole,
                     dtype_of<std::complex<Real>>};
  std::string status;
  try {
    const auto from = samples.access<const Sample>(stream);
    const auto to = states.access<std::complex<Real>>(stream);
    encode_into(stream,
                device_view(stream.device(), from.data(), shape, strides(shape, columns_in)),
                device_view(stream.device(), to.data(), whole, strides(whole, columns_out)),
                Encoding::named(input.encoding, input.options))
        .wait();
  } catch (const BadRow& error) {
    status = error.what();
  }
  Rows<Complex128> result = read_states(states);
  for (Complex128& value : result.values) {
    if (std::isnan(value.real()) && std::isnan(value.imag())) value = 1e9;  // any NaN will do
  }
  return {columns_out ? transposed(result) : result, status};
}

template <class Sample, class Real>
void expect_same_in_every_layout(const Stream& stream, const Case& input) {
  const auto [plain, status] = encode_laid_out<Sample, Real>(stream, input, false, false);
  for (const auto& [in, out] : {std::pair{true, true}, {true, false}, {false, true}}) {
    const auto [states, other_status] = encode_laid_out<Sample, Real>(stream, input, in, out);
    EXPECT_TRUE(same_bits(states.values, plain.values)) << "columns in " << in << ", out " << out;
    EXPECT_EQ(other_status, status);
  }
}

TEST_P(Layout, ColumnMajorBatchesMatchRowMajorOnesInBitsAndBadRows) {
  for (const std::string_view encoding : {"amplitude", "angle", "iqp-z", "basis", "iqp"}) {
    // Only a GPU has kernels of their own for these.
    for (int qubits = 1; qubits <= (is_gpu(device) ? 16 : 7); ++qubits) {
      // The emulator is slow at these sizes, and the next test has long amplitude rows.
      if (is_emulated(device) && qubits > 13 && (qubits > 14 || encoding != "iqp")) break;
      SCOPED_TRACE(testing::Message{} << encoding << ", " << qubits << " qubits");
      // A few rows, an odd number, and a number that fills whole lines of the cache.
      const std::int64_t odd = (1200 >> qubits) + (qubits % 3 == 0 ? 5 : 37);
      const std::int64_t rows = qubits % 4 == 2 ? (odd + 15) / 16 * 16 : odd;
      Case input{encoding, qubits, random_samples(random, encoding, rows, qubits)};
      if (encoding == "amplitude") {
        // So that the parts of a row are summed at different scales.
        for (double& value : input.samples.values)
          value = std::ldexp(value, static_cast<int>(random() % 12));
        input.samples.at(1, input.samples.shape.cols - 1) = 3e37;
        for (std::int64_t col = 0; col < input.samples.shape.cols; ++col) {
          input.samples.at(0, col) *= 1e-41;
          if (qubits % 4 == 1) input.samples.at(2, col) = 0;
        }
      }
      input.samples.at(rows - 1, input.samples.shape.cols - 1) = qubits % 2 == 0 ? NAN : INFINITY;
      expect_same_in_every_layout<float, float>(stream, input);
      expect_same_in_every_layout<double, double>(stream, input);
      if (encoding != "amplitude") continue;
      expect_same_in_every_layout<Complex128, float>(stream, input);
      expect_same_in_every_layout<float, double>(stream, input);
    }
  }
}

TEST_P(Layout, ColumnsOfManyRowsThatStartWithinALineWithAnyPadding) {
  for (const auto& [qubits, rows] : {std::pair{5, 301}, {9, 259}, {11, 5}, {15, 3}}) {
    for (const char* pad : {"0", "0.3", "1e200"}) {
      SCOPED_TRACE(testing::Message{} << qubits << " qubits, padded with " << pad);
      Case input{"amplitude", qubits, random_samples(random, "amplitude", rows, qubits)};
      input.options = {{"pad_with", pad}};
      input.samples.shape.cols = (input.samples.shape.cols >> 1) + 3;
      input.samples.values.resize(rows * input.samples.shape.cols);
      expect_same_in_every_layout<float, float>(stream, input);
      expect_same_in_every_layout<double, double>(stream, input);
    }
  }
}

TEST_P(Layout, ATinyValueBreaksATieInRoundingTheSameWayInEach) {
  Case input{"amplitude", 8, Rows<double>{{64, 256}}};
  for (int row = 0; row < 64; ++row) {
    input.samples.at(row, 0) = 0x1p-74;
    input.samples.at(row, 1) = 1 + 0x1p-12;  // whose square lies halfway between two floats
    input.samples.at(row, 2) = 2 + row / 97.0;
    input.samples.at(row, 32) = 0.3 + row / 211.0;
  }
  expect_same_in_every_layout<float, float>(stream, input);
}

TEST_P(Layout, BroadcastSamples) {
  const std::vector<float> row{3, 4};
  const auto states =
      read_states(encode(stream, host_view(row.data(), {5, 2}, Strides{0, 1}), Amplitude{}));
  for (int i = 0; i < 5; ++i) EXPECT_LE(relative_error(states.row(i), {0.6L, 0.8L}), 1e-6);
}

TEST_P(Layout, NoRowsGiveNoStates) {
  const Array states =
      encode(stream, host_view(static_cast<const float*>(nullptr), {0, 3}), Angle{});
  EXPECT_EQ(states.to_host().shape(), (Shape{0, 8}));
  EXPECT_EQ(states.device(), device);
}

}  // namespace
}  // namespace qferry::test
