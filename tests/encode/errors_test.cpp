#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/support/support.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(BadInput);

bool is_all_nan(std::span<const Complex128> state) {
  return std::all_of(state.begin(), state.end(),
                     [](Complex128 z) { return std::isnan(z.real()) && std::isnan(z.imag()); });
}

/// Spoils rows 2 and 4 of six, and expects the other four to be as if nothing had happened.
template <class Spoil>
void expect_bad_rows(const Stream& stream, std::mt19937_64& random, std::string_view encoding,
                     const std::string& cause, Spoil spoil) {
  for (const int qubits : {1, 4, 9, 13, 17}) {
    const auto good = random_samples(random, encoding, 6, qubits);
    auto bad = good;
    for (const int row : {2, 4}) spoil(std::span{&bad.at(row, 0), good.row(row).size()}, qubits);
    for (const DType dtype : precisions) {
      SCOPED_TRACE(testing::Message{} << encoding << ", " << qubits << " qubits, " << dtype);
      const auto run = [&](const Rows<double>& samples) {
        return dtype == DType::complex64
                   ? encode_as(stream, samples.as<float>(), encoding, qubits, dtype)
                   : encode_as(stream, samples, encoding, qubits, dtype);
      };
      const Array states = run(bad);
      EXPECT_ERROR(states.wait(), BadRow, "row 2: " + cause);
      const auto actual = read_states(states);
      const auto expected = read_states(run(good));
      for (const int row : {2, 4}) EXPECT_TRUE(is_all_nan(actual.row(row)));
      for (const int row : {0, 1, 3, 5}) EXPECT_TRUE(same_bits(actual.row(row), expected.row(row)));
    }
  }
}

TEST_P(BadInput, NanAndInfinity) {
  for (const std::string_view encoding : plain_encodings) {
    expect_bad_rows(stream, random, encoding, "a value is NaN", [](auto row, int) {
      row.front() = INFINITY;
      row.back() = NAN;
    });
    expect_bad_rows(stream, random, encoding, "a value is infinite",
                    [](auto row, int) { row[row.size() / 2] = -INFINITY; });
  }
}

TEST_P(BadInput, ZeroRow) {
  expect_bad_rows(stream, random, "amplitude", "all values are zero",
                  [](auto row, int) { std::fill(row.begin(), row.end(), -0.0); });
}

TEST_P(BadInput, ImpossibleIndex) {
  const std::string range = "the basis index is out of range";
  expect_bad_rows(stream, random, "basis", range,
                  [](auto row, int qubits) { row[0] = 1 << qubits; });
  expect_bad_rows(stream, random, "basis", range, [](auto row, int) { row[0] = -1; });
  expect_bad_rows(stream, random, "basis", range, [](auto row, int) { row[0] = 1e30; });
  expect_bad_rows(stream, random, "basis", "the basis index is not a whole number",
                  [](auto row, int) { row[0] = 0.5; });
  const Rows<std::uint64_t> huge{{1, 1}, {(std::uint64_t{1} << 32) + 1}};
  EXPECT_ERROR(encode(stream, huge, Basis{}, {.qubits = 3}).wait(), BadRow, "0 to 7 for 3 qubits");
}

TEST_P(BadInput, TheLowestOfManyBadRowsIsNamed) {
  Rows<float> samples{{300000, 2}};
  std::fill_n(samples.values.begin(), 2 * 123456, 1.0F);
  const Array states = encode(stream, samples, Amplitude{});
  EXPECT_THAT([&] { states.wait(); },
              testing::Throws<BadRow>(testing::Property(&BadRow::row, 123456)));
}

TEST_P(BadInput, EachCallKeepsItsOwnStatus) {
  const Array good{stream, Rows<float>{{2, 2}, {1, 2, 3, 4}}};
  const Array bad{stream, Rows<float>{{2, 2}, {1, 2, 0, 0}}};
  const Array states{stream, {2, 2}, DType::complex64};
  const Completion failed = encode_into(stream, bad, states, Amplitude{});
  EXPECT_NO_THROW(stream.sync());
  EXPECT_ERROR(states.to_host(), BadRow, "row 1");
  EXPECT_ERROR(states.to(Stream{Device::cpu()}).wait(), BadRow, "row 1");

  // Enough calls that status words, dirty ones too, come round again.
  for (int i = 0; i < 300; ++i) {
    static_cast<void>(encode_into(stream, bad, states, Amplitude{}));
    ASSERT_NO_THROW(encode_into(stream, good, states, Amplitude{}).wait());
  }
  EXPECT_NO_THROW(states.wait());
  EXPECT_ERROR(failed.wait(), BadRow, "row 1");
  EXPECT_ERROR(failed.wait(), BadRow, "row 1");
}

TEST_P(BadInput, WrongWidthOrType) {
  const Rows<float> five{{2, 5}};
  EXPECT_ERROR(encode(stream, five, Amplitude{}, {.qubits = 2}), InvalidArgument,
               "at most 4 values a row, but row 0 has 5");
  EXPECT_ERROR(encode(stream, five, Angle{}, {.qubits = 6}), InvalidArgument, "takes 6 values");
  EXPECT_ERROR(encode(stream, five, Iqp{}), InvalidArgument, "iqp on 3 qubits takes 6 values");
  EXPECT_ERROR(encode(stream, five, Basis{}, {.qubits = 5}), InvalidArgument, "one index");
  EXPECT_ERROR(encode(stream, Rows<int>{{2, 1}}, Basis{}), InvalidArgument,
               "needs the number of qubits");
  EXPECT_ERROR(encode(stream, (Rows<float>{{2, 0}}), Angle{}), InvalidArgument,
               "at least one value");
  EXPECT_ERROR(encode(stream, five, Angle{}, {.qubits = 0}), InvalidArgument, "at least 1 qubit");
  EXPECT_ERROR(encode(stream, five.as<Complex64>(), Phase{}), InvalidArgument, "real samples");
  EXPECT_ERROR(encode(stream, five, Angle{}, {.dtype = DType::float32}), InvalidArgument,
               "not float32");
  EXPECT_ERROR(Encoding::named("angel"), InvalidArgument,
               "amplitude, angle, basis, phase, iqp-z, iqp");
}

TEST_P(BadInput, StatesThatDoNotSuit) {
  const Rows<float> samples{{2, 2}, {1, 2, 3, 4}};
  std::vector<Complex64> memory(16, 1);
  const auto into = [&](Shape shape, std::optional<Strides> strides = std::nullopt) {
    static_cast<void>(
        encode_into(stream, samples, host_view(memory.data(), shape, strides), Amplitude{}));
  };
  EXPECT_ERROR(into({3, 2}), InvalidArgument, "2 rows but the states have 3");
  EXPECT_ERROR(into({2, 3}), InvalidArgument, "amplitudes, not 3");
  EXPECT_ERROR(into({2, 4}, Strides{3, 1}), InvalidArgument, "overlap each other");
  EXPECT_ERROR(into({2, 2}, Strides{2, 0}), InvalidArgument, "overlap each other");
  const View view = host_view(memory.data(), {2, 2});
  EXPECT_ERROR(encode_into(stream, view, view, Amplitude{}), InvalidArgument,
               "overlap the samples");
  EXPECT_THAT(memory, testing::Each(Complex64{1}));
}

TEST_P(BadInput, SizesThatOverflowOrCannotFit) {
  const float value = 1;
  const auto repeated = [&](std::int64_t rows, std::int64_t cols) {
    return host_view(&value, {rows, cols}, Strides{0, 0});
  };
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  EXPECT_ERROR(encode(stream, repeated(1, 64), Angle{}), InvalidArgument, "overflows");
  EXPECT_ERROR(encode(stream, repeated(1, 1), Amplitude{}, {.qubits = 1000}), InvalidArgument,
               "overflows");
  EXPECT_ERROR(encode(stream, repeated(1 << 30, 50), Angle{}), InvalidArgument, "overflows");
  EXPECT_ERROR(encode(stream, repeated(most, 2), Angle{}), InvalidArgument, "overflows");
  EXPECT_ERROR(encode(stream, repeated(-1, 2), Angle{}), InvalidArgument, "negative");
  EXPECT_ERROR(encode(stream, host_view(&value, {3, 1}, Strides{most, 1}), Angle{}),
               InvalidArgument, "overflow");
  EXPECT_ERROR(encode(stream, repeated(1, 45), Angle{}), OutOfMemory, "256.0 TiB asked");
  EXPECT_ERROR(Array(stream, {1, static_cast<std::int64_t>(device.memory_bytes())}, DType::uint8),
               OutOfMemory, "free");
  EXPECT_NO_THROW(encode(stream, repeated(2, 2), Angle{}).wait());
}

TEST(CpuMemory, CountsArraysThatNothingHasWrittenYet) {
  const Device device = Device::cpu();
  const Stream stream{device};
  const Shape eighth{1, static_cast<std::int64_t>(device.memory_bytes() / 8)};
  std::vector<Array> untouched;
  const auto allocate_nine = [&] {
    while (untouched.size() < 9) untouched.emplace_back(stream, eighth, DType::uint8);
  };
  EXPECT_THROW(allocate_nine(), OutOfMemory);
  untouched.clear();
  stream.sync();
  EXPECT_NO_THROW(Array(stream, {1, 1 << 20}, DType::uint8));
}

TEST_P(BadInput, Pointers) {
  const Shape shape{2, 2};
  EXPECT_ERROR(encode(stream, device_view(device, static_cast<float*>(nullptr), shape), Angle{}),
               InvalidArgument, "null");
  alignas(8) const std::array<char, 64> bytes{};
  EXPECT_ERROR(
      encode(stream, ConstView{&bytes[2], DType::float32, shape, {2, 1}, std::nullopt}, Angle{}),
      InvalidArgument, "not aligned to 4 bytes");

  // A hole of one page, because a sanitizer soon maps a larger one for itself.
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  auto* pages =
      static_cast<float*>(mmap(nullptr, 3 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  munmap(reinterpret_cast<char*>(pages) + page, page);
  EXPECT_ERROR(encode(stream, host_view(pages, {page / 4, 2}), Angle{}), InvalidArgument,
               "runs past");
  munmap(pages, page);
  munmap(reinterpret_cast<char*>(pages) + 2 * page, page);
}

}  // namespace
}  // namespace qferry::test
