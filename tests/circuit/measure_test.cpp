#include <numeric>

#include "tests/circuit/support.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(CircuitMeasure);

std::string random_word(std::mt19937_64& random, int qubits) {
  std::string word;
  for (int qubit = 0; qubit < qubits; ++qubit) {
    if (random() % qubits < 3) word += text::concat("IXYZZ"[random() % 5], qubit, ' ');
  }
  return word;
}

std::vector<Observable> random_observables(std::mt19937_64& random, int qubits, int count) {
  std::vector<Observable> all{
      {{random_word(random, qubits), 0.5}, {"I", 2}, {random_word(random, qubits), -1.25}}};
  while (std::ssize(all) < count) all.emplace_back(random_word(random, qubits));
  return all;
}

/// A loss of one row's state, and the call that differentiates it.
struct Loss {
  std::function<double(const oracle::Vector&, std::int64_t row)> of_state;
  std::function<Completion(const Encoding&, const Gradients&, DType)> vjp;
};

/// Of each row by itself, and summed over the rows.
void expect_gradients(const oracle::Twin& twin, const Rows<double>& samples,
                      const Rows<double>& weights, const Loss& loss,
                      const std::function<oracle::Vector(oracle::Numbers)>& start = nullptr) {
  const std::int64_t rows = samples.shape.rows;
  Rows<double> of_samples{samples.shape};
  Rows<double> by_row{{rows, weights.shape.cols}};
  Rows<double> summed{weights.shape};
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto value = [&](oracle::Numbers x, oracle::Numbers w) {
      return loss.of_state(twin.state(x, w, start ? start(x) : oracle::Vector{}), row);
    };
    for (std::int64_t k = 0; k < samples.shape.cols; ++k) {
      of_samples.at(row, k) =
          oracle::slope([&](auto x) { return value(x, weights.values); }, samples.row(row), k);
    }
    for (std::int64_t k = 0; k < weights.shape.cols; ++k) {
      summed.values[k] += by_row.at(row, k) =
          oracle::slope([&](auto w) { return value(samples.row(row), w); }, weights.values, k);
    }
  }
  for (const DType dtype : precisions) {
    const auto close = testing::DoubleNear(dtype == DType::complex64 ? 1e-4 : 1e-7);
    for (const Rows<double>& expected : {by_row, summed}) {
      Rows<double> found_of_samples{samples.shape, std::vector(samples.values.size(), 9.0)};
      Rows<double> found{expected.shape, std::vector(expected.values.size(), 9.0)};
      loss.vjp(twin.circuit.bind(weights), {writable(found_of_samples), writable(found)}, dtype)
          .wait();
      EXPECT_THAT(found_of_samples.values, testing::Pointwise(close, of_samples.values)) << dtype;
      EXPECT_THAT(found.values, testing::Pointwise(close, expected.values)) << dtype;
      if (rows == 1) break;
    }
  }
}

Loss loss_of(const Stream& stream, const Rows<double>& samples, const Rows<double>& cotangents,
             const std::vector<Observable>& observables, std::optional<std::size_t> budget = {}) {
  return {[=](const oracle::Vector& state, std::int64_t row) {
            double sum = 0;
            for (std::size_t k = 0; k < observables.size(); ++k)
              sum += cotangents.row(row)[k] * oracle::expectation(state, observables[k]);
            return sum;
          },
          [=](const Encoding& bound, const Gradients& gradients, DType dtype) {
            return expectation_vjp_into(stream, samples, cotangents, gradients, bound, observables,
                                        {{}, dtype, budget});
          }};
}

TEST_P(CircuitMeasure, ExpectationsAndProbabilitiesAreThoseOfTheState) {
  for (const int qubits : {1, 2, 4, 5, 9, 10, 13}) {
    // The shallow ones leave gates and qubits outside the light cones.
    for (const int gates : {qubits, 60}) {
      SCOPED_TRACE(testing::Message{} << qubits << " qubits, " << gates << " gates");
      oracle::Twin twin{qubits, 2, 3};
      twin.add_random_gates(random, gates);
      const Rows<double> samples = random_numbers(random, qubits < 13 ? 3 : 1, 2);
      const Rows<double> weights = random_numbers(random, 1, 3);
      const auto observables = random_observables(random, qubits, qubits == 5 ? 40 : 6);
      std::vector<int> measured(qubits);
      std::iota(measured.begin(), measured.end(), 0);
      std::ranges::shuffle(measured, random);
      measured.resize(gates == 60 ? std::min(qubits, 2) : 1 + random() % qubits);
      const DType dtype = precisions.at(random() % 2);
      const Encoding bound = twin.circuit.bind(weights);
      auto values = read_reals(expectation(stream, samples, bound, observables, {{}, dtype}));
      const auto chances = read_reals(probabilities(stream, samples, bound, measured, {{}, dtype}));
      const double bound_of_error = 4 * circuit_bound(dtype, gates);
      for (std::int64_t row = 0; row < samples.shape.rows; ++row) {
        const auto state = twin.state(samples.row(row), weights.values);
        for (std::int64_t k = 0; k < std::ssize(observables); ++k)
          EXPECT_NEAR(values.at(row, k), oracle::expectation(state, observables[k]),
                      bound_of_error);
        EXPECT_THAT(chances.row(row), testing::Pointwise(testing::DoubleNear(bound_of_error),
                                                         oracle::probabilities(state, measured)));
      }
    }
  }
}

TEST_P(CircuitMeasure, GradientsOfExpectationsMatchFiniteDifferences) {
  for (const int qubits : {1, 3, 6, 9, 10, 13}) {
    SCOPED_TRACE(qubits);
    oracle::Twin twin{qubits, qubits < 13 ? 2 : 1, qubits < 13 ? 2 : 1};
    twin.add_random_gates(random, 30, false);
    twin.add_random_gates(random, qubits < 13 ? 60 : 15);
    const Rows<double> samples = random_numbers(random, qubits < 9 ? 3 : 1, std::ssize(twin.x));
    expect_gradients(twin, samples, random_numbers(random, 1, std::ssize(twin.w)),
                     loss_of(stream, samples, random_numbers(random, samples.shape.rows, 2),
                             random_observables(random, qubits, 2)));
  }
}

// Layers reach the qubits a few at a time, so at first most threads rest, and many phases wait.
TEST_P(CircuitMeasure, SoDoThoseOfLayersOnAllQubits) {
  for (const int qubits : {12, 14}) {
    SCOPED_TRACE(qubits);
    oracle::Twin twin{qubits, 1, 1};
    std::string word;
    for (int qubit = 0; qubit < qubits; ++qubit) word += text::concat("ZXY"[qubit % 3], qubit, ' ');
    for (int layer = 0; layer < 2; ++layer) {
      for (int qubit = 0; qubit < qubits; ++qubit) {
        const double shift = 0.1 * (qubit + layer);
        // Some qubits are first reached by a CX.
        if (layer == 0 && qubit % 5 == 1) twin.add({"cx", {}, {qubit - 1, qubit}});
        if (layer == 0 && qubit % 5 == 1) continue;
        twin.add({"ry", {twin.x[0] + shift}, {qubit}},
                 [=](auto x, auto) { return std::vector{x[0] + shift}; });
      }
      for (int qubit = 0; qubit < qubits; ++qubit) {
        twin.add(
            {qubit % 3 == 0 ? "cp" : "rzz", {twin.w[0]}, {qubit, (qubit + 1 + layer) % qubits}},
            [](auto, auto w) { return std::vector{w[0]}; });
      }
    }
    const Rows<double> samples = random_numbers(random, 1, 1);
    expect_gradients(twin, samples, random_numbers(random, 1, 1),
                     loss_of(stream, samples, Rows<double>{{1, 2}, {30, 1}}, {word, "X1 Z6"}));
  }
}

TEST_P(CircuitMeasure, SoDoThoseOfStatesAndProbabilities) {
  oracle::Twin twin{5, 2, 2};
  twin.add_random_gates(random, 70);
  const Rows<double> samples = random_numbers(random, 2, 2);
  const Rows<double> weights = random_numbers(random, 1, 2);
  const Rows<double> of_chances = random_numbers(random, 2, 4);
  const std::vector measured{3, 0};
  expect_gradients(twin, samples, weights,
                   {[&](const oracle::Vector& state, std::int64_t row) {
                      const auto chances = oracle::probabilities(state, measured);
                      return std::inner_product(chances.begin(), chances.end(),
                                                of_chances.row(row).begin(), 0.0);
                    },
                    [&](const Encoding& bound, const Gradients& gradients, DType dtype) {
                      return probabilities_vjp_into(stream, samples, of_chances, gradients, bound,
                                                    measured, {{}, dtype});
                    }});

  Rows<Complex128> of_states{{2, 32}};
  for (Complex128& value : of_states.values)
    value = std::polar(0.25, static_cast<double>(random() % 7));
  const auto narrow = of_states.as<Complex64>();
  expect_gradients(twin, samples, weights,
                   {[&](const oracle::Vector& state, std::int64_t row) {
                      double sum = 0;
                      for (int k = 0; k < 32; ++k)
                        sum += (std::conj(of_states.at(row, k)) * state[k]).real();
                      return sum;
                    },
                    [&](const Encoding& bound, const Gradients& gradients, DType dtype) {
                      const ConstView cotangents =
                          dtype == DType::complex64 ? ConstView{narrow} : of_states;
                      return encode_vjp_into(stream, samples, cotangents, gradients, bound);
                    }});
}

TEST_P(CircuitMeasure, GradientsGoThroughAStartAndThroughRunsOfRows) {
  for (const char* name : {"amplitude", "pennylane-angle", "qiskit-zz"}) {
    SCOPED_TRACE(name);
    oracle::Twin twin{3, 2, 2, Encoding::named(name)};
    twin.add_random_gates(random, 12, false);
    const Rows<double> samples = random_numbers(random, 37, name[0] == 'a' ? 7 : 3);
    expect_gradients(twin, samples, random_numbers(random, 1, 2),
                     loss_of(stream, samples, random_numbers(random, 37, 2), {"X0 Z2", "Y1"},
                             name[0] == 'a' ? std::nullopt : std::optional{20'000}),
                     [&](oracle::Numbers row) {
                       const oracle::State state = oracle::state(name, row, 3);
                       return oracle::Vector(state.begin(), state.end());
                     });
  }
}

/// Layers of RY and a chain of CZ, with a weight for each layer and qubit of `all`.
oracle::Twin chain(int all, int first, int count) {
  oracle::Twin twin{count, 1, 3 * all};
  for (int layer = 0; layer < 3; ++layer) {
    for (int qubit = 0; qubit < count; ++qubit) {
      const int k = layer * all + first + qubit;
      twin.add({"ry", {twin.x[0] * twin.w[k]}, {qubit}},
               [=](auto x, auto w) { return std::vector{x[0] * w[k]}; });
    }
    for (int qubit = 1; qubit < count; ++qubit) twin.add({"cz", {}, {qubit - 1, qubit}});
  }
  return twin;
}

TEST_P(CircuitMeasure, AWideShallowCircuitNeedsOnlyItsLightCones) {
  const int qubits = is_emulated(device) ? 40 : 100;
  const Rows<double> samples = random_numbers(random, 1, 1);
  const Rows<double> weights = random_numbers(random, 1, 3 * qubits);
  const Encoding bound = chain(qubits, 0, qubits).circuit.bind(weights);
  std::vector<Observable> observables;
  std::vector<Observable::Term> total;
  for (int qubit = 0; qubit < qubits; ++qubit)
    observables.emplace_back(total.emplace_back(text::concat('Z', qubit), 1).first);
  const auto expected = [&](oracle::Numbers w, int qubit) {
    const int first = std::max(0, qubit - 3);
    const oracle::Twin near = chain(qubits, first, std::min(qubits, qubit + 4) - first);
    return oracle::expectation(near.state(samples.values, w), text::concat('Z', qubit - first));
  };
  const auto values = read_reals(expectation(stream, samples, bound, observables)).values;
  for (int qubit = 0; qubit < qubits; ++qubit)
    EXPECT_NEAR(values[qubit], expected(weights.values, qubit), 1e-13) << qubit;

  Rows<double> sum{{1, 1}};
  Rows<double> gradients{weights.shape};
  expectation_vjp_into(stream, samples, Rows<double>{{1, 1}, {1}}, {{}, writable(gradients)}, bound,
                       {Observable{total}}, {}, writable(sum))
      .wait();
  EXPECT_NEAR(sum.values[0], std::reduce(values.begin(), values.end()), 1e-12);
  for (const int qubit : {3, 20}) {
    double slope = 0;
    for (int near = qubit - 3; near <= qubit + 3; ++near)
      slope += oracle::slope([&](auto w) { return expected(w, near); }, weights.values, qubit);
    EXPECT_NEAR(gradients.values[qubit], slope, 1e-8);
  }
  EXPECT_ERROR(sample(stream, samples, bound, 1, 0), InvalidArgument, "at most 35");
}

TEST_P(CircuitMeasure, ShotsFollowTheProbabilitiesAndTheSeed) {
  constexpr int shots = 4000;
  for (const int qubits : {2, 4, 9}) {
    oracle::Twin twin{qubits, 1, 1};
    twin.add_random_gates(random, 3 * qubits, false);
    const Rows<double> samples{{2, 1}, {0.7, 0.7}};
    const Rows<double> weights{{1, 1}, {1.3}};
    const auto draw = [&](std::uint64_t seed, std::optional<std::size_t> budget) {
      return read_reals(
          sample(stream, samples, twin.circuit.bind(weights), shots, seed, {{}, {}, budget}));
    };
    const Rows<double> drawn = draw(1, {});
    const auto state = twin.state(samples.row(0), weights.values);
    for (std::size_t index = 0; index < state.size(); ++index) {
      const double mean = 2 * shots * std::norm(state[index]);
      const auto count = static_cast<double>(std::ranges::count(drawn.values, index));
      EXPECT_NEAR(count, mean, mean < 1e-9 ? 1e-9 : 5 * std::sqrt(mean) + 2) << index;
    }
    if (qubits < 9) continue;
    EXPECT_FALSE(std::ranges::equal(drawn.row(0), drawn.row(1)));
    EXPECT_NE(drawn.values, draw(2, {}).values);
    EXPECT_EQ(drawn.values, draw(1, 15'000).values);  // a row at a time
  }
}

TEST_P(CircuitMeasure, ANamedEncodingIsMeasuredToo) {
  const Rows<double> samples{{1, 2}, {0.25, 0.5}};
  EXPECT_THAT(read_reals(expectation(stream, samples, Angle{}, {"Z0", "X1"})).values,
              testing::Pointwise(testing::DoubleNear(1e-15), {std::cos(0.5), std::sin(1.0)}));
  EXPECT_THAT(read_reals(sample(stream, Rows<double>{{1, 1}, {21}}, Basis{}, 2, 0, {5})).values,
              testing::ElementsAre(21, 21));
}

TEST_P(CircuitMeasure, ABadRowShowsEvenOutsideTheLightCone) {
  Circuit circuit{2};
  const auto x = circuit.features(2);
  circuit.ry(sqrt(x[1]), 1);
  const Rows<double> samples{{2, 2}, {0, 0, 0, -1}};
  Rows<double> values{{2, 1}};
  EXPECT_ERROR(expectation_into(stream, samples, writable(values), circuit, {"Z0"}).wait(), BadRow,
               "row 1: an angle");
  EXPECT_THAT(values.values, testing::ElementsAre(1, testing::IsNan()));
  std::array<std::int64_t, 2> shots{};
  EXPECT_ERROR(sample_into(stream, samples, host_view(shots.data(), {2, 1}), circuit, 0).wait(),
               BadRow, "row 1");
  EXPECT_THAT(shots, testing::ElementsAre(0, -1));
  Rows<double> gradients{{2, 2}};
  EXPECT_ERROR(expectation_vjp_into(stream, samples, Rows<double>{{2, 1}, {1, 1}},
                                    {writable(gradients)}, circuit, {"X1"})
                   .wait(),
               BadRow, "row 0: an angle of the circuit has no finite derivative");
  EXPECT_THAT(gradients.values,
              testing::ElementsAre(0, testing::IsNan(), testing::IsNan(), testing::IsNan()));
}

TEST_P(CircuitMeasure, TheWeightsGradientOfNoRowsIsZero) {
  Circuit circuit{1};
  circuit.rx(circuit.weights(2)[0], 0);
  Rows<double> gradients{{2, 1}, {9, 9}};
  expectation_vjp_into(stream, Rows<double>{{0, 0}}, Rows<double>{{0, 1}},
                       {{}, writable(gradients)}, circuit.bind(Rows<double>{{2, 1}}), {"Z0"})
      .wait();
  EXPECT_THAT(gradients.values, testing::ElementsAre(0, 0));
}

TEST(Circuit, ReadsASumOfWordsFromText) {
  using Term = Observable::Term;
  EXPECT_THAT(
      Observable::parse("-X1 Y2+ 2.5e-1*Z0 - 3 - -2 I").terms,
      testing::ElementsAre(Term{"X1 Y2", -1}, Term{"Z0", 0.25}, Term{"", -3}, Term{"I", 2}));
  for (const char* wrong : {"", "Z0 +", "1e999 Z0", "0.5*-Z0", "Z0 - 2*"})
    EXPECT_ERROR(Observable::parse(wrong), InvalidArgument, "is no observable");
}

TEST(Circuit, RefusesAWrongMeasurement) {
  const Stream stream{Device::cpu()};
  const Rows<double> row{{1, 0}};
  const Circuit circuit{3};
  EXPECT_ERROR(expectation(stream, row, circuit, {"Z3"}), InvalidArgument, "'Z3' names qubit 3");
  EXPECT_ERROR(expectation(stream, row, circuit, {"Z0 X0"}), InvalidArgument, "qubit 0 twice");
  EXPECT_ERROR(expectation(stream, row, circuit, {"ZZI"}), InvalidArgument, "no Pauli word");
  EXPECT_ERROR(expectation(stream, row, circuit, {}), InvalidArgument, "no observables");
  EXPECT_ERROR(expectation(stream, row, circuit, {{{"Z0", NAN}}}), InvalidArgument, "NaN");
  EXPECT_ERROR(expectation(stream, row, circuit, {"Z0"}, {{}, {}, 8}), InvalidArgument,
               "one row needs");
  EXPECT_ERROR(probabilities(stream, row, circuit, {1, 1}), InvalidArgument, "qubit 1 twice");
  EXPECT_ERROR(sample(stream, row, circuit, -1, 0), InvalidArgument, "-1 shots");
}

}  // namespace
}  // namespace qferry::test
