#include "tests/encode/feature_maps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(FeatureMaps);

Rows<Complex128> states_of(const Stream& stream, const ConstView& samples, const Encoding& encoding,
                           DType dtype = DType::complex128) {
  return read_states(encode(stream, samples, encoding, {.dtype = dtype}));
}

void expect_oracle(const Stream& stream, const FeatureMap& map, const Rows<double>& samples) {
  const auto narrow = states_of(stream, samples.as<float>(), map.encoding, DType::complex64);
  const auto wide = states_of(stream, samples, map.encoding);
  const auto probed = probed_rows(samples.shape.rows);
  for (const std::int64_t row : std::set(probed.begin(), probed.end())) {
    SCOPED_TRACE(testing::Message{} << map.label << ", " << samples.shape << ", row " << row);
    const oracle::State expected = map.oracle(samples.row(row));
    EXPECT_LE(relative_error(narrow.row(row), expected), error_bound(DType::complex64));
    EXPECT_LE(relative_error(wide.row(row), expected), error_bound(DType::complex128));
  }
}

TEST_P(FeatureMaps, OnBothSidesOfEveryKernelSwitch) {
  for (const int qubits : switch_qubits) {
    const auto samples = feature_rows(random, rows_past_a_block(qubits), qubits);
    for (const FeatureMap& map : feature_maps(qubits)) expect_oracle(stream, map, samples);
  }
}

TEST_P(FeatureMaps, EveryPairCoupledInALongState) {
  for (const int qubits : {12, 14}) {
    expect_oracle(stream,
                  {"qiskit-zz", QiskitZz{},
                   [](Row row) {
                     return oracle::qiskit_pauli(row, {{"Z"}, {"ZZ"}}, 2, 2);
                   }},
                  random_samples(random, "qiskit-zz", 1, qubits));
  }
}

TEST_P(FeatureMaps, TwentyRepeatsOfEqualValuesWhoseRoundingsAllAgree) {
  const auto repeated = [](const std::vector<oracle::Word>& words) {
    return [=](Row row) { return oracle::qiskit_pauli(row, words, 20, 2); };
  };
  const Rows<double> samples{{1, 9}, std::vector(9, 2.5)};
  expect_oracle(stream, {"layers", QiskitZz{20}, repeated({{"Z"}, {"ZZ"}})}, samples);
  expect_oracle(
      stream, {"4,200 rotations", QiskitPauli{{"ZZZ", "YYYY"}, 20}, repeated({{"ZZZ"}, {"YYYY"}})},
      samples);
}

TEST_P(FeatureMaps, PatternsListTheirTuplesInQiskitsOrder) {
  const std::map<Entanglement, QubitTuples> listed{
      {Entanglement::linear, {{0, 1}, {1, 2}, {2, 3}, {0, 1, 2}, {1, 2, 3}}},
      {Entanglement::reverse_linear, {{2, 3}, {1, 2}, {0, 1}, {1, 2, 3}, {0, 1, 2}}},
      {Entanglement::pairwise, {{0, 1}, {2, 3}, {1, 2}, {0, 1, 2}, {1, 2, 3}}},
      {Entanglement::circular,
       {{3, 0}, {0, 1}, {1, 2}, {2, 3}, {2, 3, 0}, {3, 0, 1}, {0, 1, 2}, {1, 2, 3}}}};
  const auto samples = feature_rows(random, 1, 4);
  for (const auto& [pattern, tuples] : listed) {
    EXPECT_TRUE(
        same_bits(states_of(stream, samples, QiskitPauli{{"XY", "YZX"}, 2, pattern}).values,
                  states_of(stream, samples, QiskitPauli{{"XY", "YZX"}, 2, tuples}).values));
  }
}

TEST_P(FeatureMaps, BitsDependOnNeitherTheBatchNorTheLayout) {
  for (const int qubits : {3, 9, 13}) {
    const std::int64_t rows = qubits > 9 ? 5 : 21;
    const auto samples = feature_rows(random, rows, qubits);
    for (const FeatureMap& map : feature_maps(qubits)) {
      SCOPED_TRACE(testing::Message{} << map.label << ", " << qubits << " qubits");
      const auto batch = states_of(stream, samples, map.encoding, DType::complex64);
      EXPECT_TRUE(same_bits(batch.row(rows - 1),
                            states_of(stream, host_view(samples.row(rows - 1).data(), {1, qubits}),
                                      map.encoding, DType::complex64)
                                .values));
      const Array memory{stream, {batch.shape.cols, rows}, DType::complex64};
      const auto access = memory.access<Complex64>(stream);
      const View by_columns = device_view(device, access.data(), batch.shape, Strides{1, rows});
      encode_into(stream, samples, by_columns, map.encoding).wait();
      EXPECT_TRUE(same_bits(batch.values, read_states(Array{stream, by_columns}).values));
    }
  }
}

TEST_P(FeatureMaps, ABadRowIsNanAndTheRestAreUntouched) {
  for (const int qubits : {4, 13}) {
    const auto good = feature_rows(random, 3, qubits);
    auto bad = good;
    bad.at(1, 1) = NAN;  // on a qubit that some of the maps never turn
    bad.at(1, 0) = INFINITY;
    for (const FeatureMap& map : feature_maps(qubits)) {
      SCOPED_TRACE(testing::Message{} << map.label << ", " << qubits << " qubits");
      const Array states = encode(stream, bad, map.encoding);
      EXPECT_ERROR(states.wait(), BadRow, "row 1: a value is NaN");
      const auto actual = read_states(states);
      EXPECT_TRUE(std::ranges::all_of(actual.row(1),
                                      [](Complex128 value) { return std::isnan(value.real()); }));
      EXPECT_TRUE(same_bits(actual.row(2), states_of(stream, good, map.encoding).row(2)));
    }
  }
}

TEST_P(FeatureMaps, AnAngleThatOverflowsIsABadRow) {
  const Rows<double> samples{{2, 2}, {1, 2, 1e308, 1e200}};
  for (const Encoding& encoding :
       {Encoding{QiskitZ{}}, Encoding{PennyLaneIqp{}}, Encoding{QiskitPauli{{"XY"}}}}) {
    const Array states = encode(stream, samples, encoding);
    EXPECT_ERROR(states.wait(), BadRow, "row 1: the values are so large that an angle overflows");
    EXPECT_TRUE(std::isnan(read_states(states).at(1, 3).real()));
  }
}

TEST_P(FeatureMaps, AmplitudePadsWithAnyNumber) {
  for (const int qubits : {1, 3, 6, 7, 12, 14, 17}) {
    const std::int64_t full = std::int64_t{1} << qubits;
    for (const std::int64_t width : {std::int64_t{1}, full / 2 + 1, full}) {
      Rows<double> samples{{2, width}};  // the first row is all zeros, which padding makes good
      std::iota(samples.values.begin() + (width == full ? 0 : width), samples.values.end(), -3);
      for (const double pad : {0.1, -1e200}) {
        for (const DType dtype : precisions) {
          const Array states = encode(stream, samples.as<float>(), Amplitude{pad}, {qubits, dtype});
          states.wait();
          const auto actual = read_states(states);
          for (const int row : {0, 1}) {
            oracle::State padded{samples.row(row).begin(), samples.row(row).end()};
            padded.resize(full, pad);
            EXPECT_LE(relative_error(actual.row(row), oracle::normalised(padded, qubits)),
                      error_bound(dtype))
                << width << " of " << full << ", with " << pad;
          }
        }
      }
      if (qubits > 14) break;
    }
  }
  const Rows<Complex64> complex{{1, 3}, {{0, 1}, {1, 0}, {-1, 0}}};
  EXPECT_LE(
      relative_error(states_of(stream, complex, Amplitude{1}).values, {{0, 0.5}, 0.5, -0.5, 0.5}),
      1e-15);
}

TEST_P(FeatureMaps, BasisFromBitsInEitherOrder) {
  for (const int qubits : {1, 3, 14}) {
    Rows<std::uint8_t> bits{{1, qubits}};
    std::size_t little = 0;
    std::size_t big = 0;
    for (int k = 0; k < qubits; ++k) {
      bits.values[k] = k % 3 == 0 ? 1 : 0;
      little += std::size_t{bits.values[k]} << k;
      big = 2 * big + bits.values[k];
    }
    for (const auto& [order, index] : {std::pair{BitOrder::little, little}, {BitOrder::big, big}}) {
      oracle::State expected(std::size_t{1} << qubits);
      expected[index] = 1;
      EXPECT_EQ(relative_error(states_of(stream, bits, Basis{order}).values, expected), 0);
    }
  }
  for (const double wrong : {2.0, 0.5, -1.0}) {
    EXPECT_ERROR(
        encode(stream, Rows<double>{{2, 2}, {0, 1, 1, wrong}}, Basis{BitOrder::big}).wait(), BadRow,
        "row 1: a bit is neither 0 nor 1");
  }
}

TEST(EncodingOptions, TextMeansWhatTheStructsDo) {
  const Stream stream{Device::cpu()};
  const Rows<double> samples{{1, 3}, {0.3, 1.1, -2}};
  const auto expect_same = [&](const Encoding& named, const Encoding& typed) {
    EXPECT_EQ(named.name(), typed.name());
    EXPECT_TRUE(same_bits(states_of(stream, samples, named).values,
                          states_of(stream, samples, typed).values));
  };
  for (const char* text : {"2-0,1-2", "[(2, 0), (1, 2)]", "[[2,0],[1,2]]"}) {
    expect_same(Encoding::named(
                    "qiskit-pauli",
                    {{"paulis", "y,ZX"}, {"reps", "3"}, {"alpha", "1.5"}, {"entanglement", text}}),
                QiskitPauli{{"Y", "ZX"}, 3, QubitTuples{{2, 0}, {1, 2}}, 1.5});
    expect_same(Encoding::named("pennylane-iqp", {{"pairs", text}}),
                PennyLaneIqp{1, {{{2, 0}, {1, 2}}}});
  }
  expect_same(Encoding::named("qiskit-zz", {{"entanglement", "[]"}}), QiskitZz{2, QubitTuples{}});
  expect_same(Encoding::named("qiskit-zz", {{"entanglement", "linear"}}),
              QiskitZz{2, Entanglement::linear});
  expect_same(Encoding::named("pennylane-angle", {{"rotation", "y"}}), PennyLaneAngle{Rotation::y});
  expect_same(Encoding::named("amplitude", {{"pad_with", "-2e-1"}}), Amplitude{-0.2});
}

TEST(EncodingOptions, TypedValuesAreTakenAsTheyAreOrWidened) {
  const Stream stream{Device::cpu()};
  const Rows<double> row{{1, 3}, {0.3, 1.1, 2.5}};
  const auto expect_same = [&](const Encoding& first, const Encoding& second) {
    EXPECT_TRUE(same_bits(read_states(encode(stream, row, first)).values,
                          read_states(encode(stream, row, second)).values));
  };
  expect_same(Encoding::make("qiskit-zz", {{"alpha", 3}, {"entanglement", QubitTuples{{2, 0}}}}),
              Encoding::named("qiskit-zz", {{"alpha", "3"}, {"entanglement", "2-0"}}));
  expect_same(Encoding::make("amplitude", {{"pad_with", 2}}), Amplitude{2});
  EXPECT_ERROR(Encoding::make("qiskit-z", {{"reps", 2.0}}), InvalidArgument,
               "reps cannot be '2.0'; use a whole number");
  EXPECT_ERROR(Encoding::make("basis", {{"bit_order", 1}}), InvalidArgument, "one of: little, big");
  EXPECT_ERROR(Encoding::make("qiskit-z", {{"alpha", Complex128{1, -2}}}), InvalidArgument,
               "alpha cannot be '1-2j'; use a real number");

  // The defaults that the table shows are those in use.
  for (const EncodingInfo& encoding : Encoding::table()) {
    for (const EncodingOption& option : encoding.options) {
      if (!option.default_value) continue;
      const std::string shown = to_string(*option.default_value);
      expect_same(Encoding::named(encoding.name, {{std::string{option.name}, shown}}),
                  Encoding::named(encoding.name));
    }
  }
}

TEST(EncodingOptions, AMistakeIsNamedBesideWhatIsValid) {
  const std::vector<std::array<const char*, 4>> mistakes{
      {"qiskit-zz", "rep", "2", "unknown option 'rep'; qiskit-zz takes: reps, entanglement, alpha"},
      {"angle", "reps", "2", "angle takes none"},
      {"qiskit-z", "reps", "2.5", "use a whole number"},
      {"qiskit-z", "reps", "0", "reps is from 1"},
      {"qiskit-z", "alpha", "nan", "alpha is a finite number"},
      {"amplitude", "pad_with", "inf", "pad_with is a finite number"},
      {"basis", "bit_order", "msb", "one of: little, big"},
      {"pennylane-angle", "rotation", "W", "one of: X, Y, Z"},
      {"pennylane-iqp", "pairs", "0-1-2", "use pairs of qubits"},
      {"qiskit-zz", "entanglement", "ring",
       "full, linear, reverse_linear, pairwise, circular, sca"},
      {"qiskit-zz", "entanglement", "", "entanglement cannot be ''"},
      {"qiskit-zz", "entanglement", "[[(0, 1)], [(1, 2)]]", "entanglement cannot be"},
      {"qiskit-zz", "entanglement", "[(0, 1)", "entanglement cannot be"},
      {"qiskit-zz", "entanglement", "[0, 1]", "entanglement cannot be"},
      {"qiskit-zz", "entanglement", "0--1", "entanglement cannot be"},
      {"qiskit-zz", "entanglement", "0,1", "no tuple of 2 qubits for the word ZZ"},
      {"qiskit-zz", "entanglement", "1-1", "(1, 1) name one qubit twice"},
      {"qiskit-zz", "entanglement", "[(0, -1)]", "not all counted from 0"},
      {"qiskit-zz", "entanglement", "0-1-2", "(0, 1, 2) suit none of the rotations Z, ZZ"},
      {"qiskit-pauli", "paulis", "Z,ZA", "words of I, X, Y and Z, not 'ZA'"},
      {"qiskit-pauli", "paulis", "", "at least one word"}};
  for (const auto& mistake : mistakes) {
    EXPECT_ERROR(Encoding::named(mistake[0], {{mistake[1], mistake[2]}}), InvalidArgument,
                 mistake[3]);
  }
  const Stream stream{Device::cpu()};
  EXPECT_ERROR(encode(stream, (Rows<float>{{1, 3}}), PennyLaneIqp{1, {{{0, 3}}}}), InvalidArgument,
               "pairs names qubit 3, but a row of 3 values gives qubits 0 to 2");
  EXPECT_ERROR(encode(stream, (Rows<float>{{1, 30}}), QiskitPauli{{std::string(15, 'X')}}),
               InvalidArgument, "choose a sparser entanglement");
}

}  // namespace
}  // namespace qferry::test
