#include "tests/circuit/support.hpp"

namespace qferry::test {
namespace {

QFERRY_SUITE_ON_EACH_DEVICE(CircuitStates);

void expect_states(const Stream& stream, const oracle::Twin& twin, const Rows<double>& samples,
                   const Rows<double>& weights) {
  std::vector<Rows<Complex128>> found;
  found.reserve(precisions.size());
  for (const DType dtype : precisions)
    found.push_back(read_states(encode(stream, samples, twin.circuit.bind(weights), {{}, dtype})));
  for (std::int64_t row = 0; row < samples.shape.rows; ++row) {
    const auto expected = twin.state(samples.row(row), weights.row(row % weights.shape.rows));
    for (std::size_t i = 0; i < found.size(); ++i) {
      ASSERT_LE(distance_between(found[i].row(row), expected),
                circuit_bound(precisions.at(i), twin.circuit.instructions().size()))
          << "row " << row << " in " << precisions.at(i) << " of\n"
          << twin.circuit.draw().substr(0, 2000);
    }
  }
}

TEST_P(CircuitStates, RandomCircuitsOfEveryGateMatchTheirMatrices) {
  // Rows that share a thread's block, a wave or a block, and states of several tiles.
  for (const int qubits : {1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13, 14}) {
    SCOPED_TRACE(qubits);
    oracle::Twin twin{qubits, 3, 4};
    twin.add_random_gates(random, 70);
    const std::int64_t rows = qubits < 6 ? 19 : qubits < 12 ? 3 : 1;
    expect_states(stream, twin, random_numbers(random, rows, 3),
                  random_numbers(random, qubits % 2 == 0 ? rows : 1, 4));
  }
}

TEST_P(CircuitStates, SoDoThoseThatAreMostlyFlipsAndPhases) {
  for (const int qubits : {2, 4, 6, 6, 12, 13, 15}) {
    SCOPED_TRACE(qubits);
    oracle::Twin twin{qubits, 2, 2};
    twin.add_random_gates(random, qubits < 12 ? 300 : 100, false);
    expect_states(stream, twin, random_numbers(random, qubits < 15 ? 2 : 1, 2),
                  random_numbers(random, 1, 2));
  }
}

TEST_P(CircuitStates, SoDoThoseWithPhasesOnAllPairs) {
  for (const auto& [qubits, layers] : {std::pair{4, 100}, {13, 1}}) {
    SCOPED_TRACE(qubits);
    oracle::Twin twin{qubits, 1, 1};
    for (int layer = 0; layer < layers; ++layer) {
      for (int qubit = 0; qubit < qubits; ++qubit) twin.add({"h", {}, {qubit}});
      twin.add({"x", {}, {layer % qubits}});
      for (int pair = 0; pair < qubits * qubits; ++pair) {
        if (pair / qubits >= pair % qubits) continue;
        twin.add({"rzz", {twin.x[0] * pair + twin.w[0]}, {pair / qubits, pair % qubits}},
                 [=](auto x, auto w) { return std::vector{x[0] * pair + w[0]}; });
      }
    }
    expect_states(stream, twin, random_numbers(random, 1, 1), random_numbers(random, 1, 1));
  }
}

TEST_P(CircuitStates, RowsPastABlockAreRightAndIndependentOfTheirBatch) {
  oracle::Twin twin{3, 2, 2};
  twin.add_random_gates(random, 20);
  const Rows<double> samples = random_numbers(random, 259, 2);
  const Rows<double> weights = random_numbers(random, 1, 2);
  expect_states(stream, twin, samples, weights);
  const Encoding bound = twin.circuit.bind(weights);
  EXPECT_TRUE(
      same_bits(read_states(encode(stream, samples, bound)).row(257),
                read_states(encode(stream, ConstView{samples}.rows(257, 1), bound)).row(0)));
}

TEST_P(CircuitStates, AStartIsTheNamedEncodingOfTheRow) {
  const Rows<double> weights = random_numbers(random, 1, 2);
  for (const Encoding& start :
       std::vector<Encoding>{Amplitude{}, PennyLaneAngle{}, QiskitZz{}, QiskitPauli{{"Y", "XZ"}}}) {
    oracle::Twin twin{5, 3, 2, start};
    twin.add_random_gates(random, 20);
    const Rows<double> samples = random_numbers(random, 3, start.name() == "amplitude" ? 29 : 5);
    const auto first = read_states(encode(stream, samples, start));
    const auto states = read_states(encode(stream, samples, twin.circuit.bind(weights)));
    for (std::int64_t row = 0; row < 3; ++row) {
      const auto expected = twin.state(samples.row(row), weights.values,
                                       {first.row(row).begin(), first.row(row).end()});
      EXPECT_LT(distance_between(states.row(row), expected), 1e-13) << start.name();
    }
  }
}

TEST_P(CircuitStates, WeightsAreReadAnewAndLaterGatesLeaveAnEncodingAlone) {
  Circuit circuit{1};
  circuit.ry(circuit.weights(1)[0], 0);
  Rows<double> weights{{1, 1}, {0}};
  const Encoding bound = circuit.bind(weights);
  const Rows<double> no_features{{1, 0}};
  EXPECT_EQ(read_states(encode(stream, no_features, bound)).values[0], 1.0);
  circuit.x(0);
  weights.values[0] = 1;
  EXPECT_NEAR(read_states(encode(stream, no_features, bound)).values[0].real(), std::cos(0.5),
              1e-15);
  EXPECT_NEAR(read_states(encode(stream, no_features, circuit.bind(weights))).values[1].real(),
              std::cos(0.5), 1e-15);
}

TEST_P(CircuitStates, ABadRowIsNanThroughoutAndNamesItsCause) {
  Circuit circuit{13};
  const auto x = circuit.features(2);
  circuit.cry(log(x[0]) + circuit.weights(1)[0], 12, 3);
  const auto expect_bad = [&](const Rows<double>& samples, const Rows<double>& weights,
                              const char* text) {
    const Array states = encode(stream, samples, circuit.bind(weights));
    EXPECT_ERROR(states.wait(), BadRow, text);
    const auto values = read_states(states);
    EXPECT_EQ(values.row(0)[0], 1.0);
    EXPECT_TRUE(std::ranges::all_of(values.row(1), [](auto z) { return std::isnan(z.real()); }));
  };
  expect_bad({{2, 2}, {1, 1, -1, 1}}, {{1, 1}, {0}}, "row 1: an angle of the circuit is NaN");
  expect_bad({{2, 2}, {1, 1, 1, INFINITY}}, {{1, 1}, {0}}, "row 1: a value is infinite");
  expect_bad({{2, 2}, {1, 1, 1, 1}}, {{2, 1}, {0, NAN}}, "row 1: a weight is NaN");
}

TEST_P(CircuitStates, FidelitiesInTilesAreThoseOfTheStates) {
  oracle::Twin twin{4, 4, 2, Angle{}};
  twin.add_random_gates(random, 20);
  const Rows<double> samples = random_numbers(random, 9, 4);
  const Rows<double> weights = random_numbers(random, 9, 2);
  const Encoding bound = twin.circuit.bind(weights);
  const auto states = read_states(encode(stream, samples, bound));
  const std::size_t least = estimate_fidelities(device, samples, {}, bound).min_workspace_bytes;
  Rows<double> kernel = read_reals(fidelity_kernel(stream, samples, bound, {{}, {}, 4 * least}));
  for (std::int64_t at = 0; at < 81; ++at) {
    Complex128 overlap = 0;
    for (int k = 0; k < 16; ++k)
      overlap += std::conj(states.row(at / 9)[k]) * states.row(at % 9)[k];
    EXPECT_NEAR(kernel.values[at], std::norm(overlap), 1e-13);
  }
  EXPECT_ERROR(fidelity_kernel(stream, samples, samples, bound), InvalidArgument,
               "one row of weights");
}

TEST(Circuit, ADeepOneKeepsTheStatedAccuracy) {
  std::mt19937_64 random{3};
  oracle::Twin twin{5, 2, 2};
  twin.add_random_gates(random, 20'000, false);
  expect_states(Stream{Device::cpu()}, twin, random_numbers(random, 1, 2),
                random_numbers(random, 1, 2));
}

TEST(Circuit, RefusesWhatIsWrongAndStaysAsItWas) {
  Circuit circuit{2};
  const auto x = circuit.features(1);
  EXPECT_ERROR(circuit.rx(1, 2), InvalidArgument, "rx names qubit 2, but the qubits are 0 to 1");
  EXPECT_ERROR(circuit.cx(1, 1), InvalidArgument, "cx names qubit 1 twice");
  EXPECT_ERROR(circuit.append({"foo"}), InvalidArgument, "unknown gate 'foo'");
  EXPECT_ERROR(circuit.append({"rx", {}, {0}}), InvalidArgument, "rx takes 1 angle, not 0");
  EXPECT_ERROR(circuit.append({"cz", {}, {0}}), InvalidArgument, "cz takes 2 qubits, not 1");
  EXPECT_ERROR(circuit.rx(x[0] * NAN, 0), InvalidArgument, "holds NaN");
  EXPECT_ERROR(circuit.rx(Circuit{1}.features(1)[0], 0), InvalidArgument, "another circuit");
  EXPECT_ERROR(x[0] + Circuit{1}.features(1)[0], InvalidArgument, "two circuits");
  EXPECT_ERROR(circuit.unitary({1, 1, 0, 1}, {0}), InvalidArgument, "not unitary");
  EXPECT_ERROR(circuit.unitary({1, 0, 0, 1}, {0, 1}), InvalidArgument, "4 x 4 on two");
  EXPECT_ERROR(circuit.pauli_rotation(1, "XZ"), InvalidArgument, "'XZ' is no Pauli word");
  EXPECT_ERROR(Circuit{0}, InvalidArgument, "1 to 10000 qubits");
  EXPECT_TRUE(circuit.instructions().empty());

  static_cast<void>(circuit.weights(3));
  const Stream stream{Device::cpu()};
  const Rows<double> three{{1, 3}};
  EXPECT_ERROR(Encoding{circuit}, InvalidArgument, "has 3 weights, but none were given");
  EXPECT_ERROR(circuit.bind(Rows<double>{{1, 2}}), InvalidArgument, "but 2 were given");
  EXPECT_ERROR(encode(stream, three, circuit.bind(three)), InvalidArgument,
               "has 1 feature, but row 0 has 3");
  EXPECT_ERROR(encode(stream, Rows<double>{{3, 1}}, circuit.bind(Rows<double>{{2, 3}})),
               InvalidArgument, "3 rows but the weights have 2");
  EXPECT_ERROR(encode(stream, Rows<double>{{1, 0}}, Circuit{100}), InvalidArgument,
               "100 qubits is too large");
}

TEST(Circuit, RefusesWhatIsPastItsLimits) {
  Circuit circuit{1};
  Expression angle = circuit.features(1)[0];
  const auto grow = [&](auto step) {
    for (Expression grown = angle;;) grown = step(grown);
  };
  EXPECT_ERROR(grow([](const Expression& e) { return e * e; }), InvalidArgument,
               "100000 operations");
  EXPECT_ERROR(grow([](const Expression& e) { return sin(e); }), InvalidArgument, "2000 levels");
  for (int i = 0; i < Circuit::max_gates; ++i) circuit.x(0);
  EXPECT_ERROR(circuit.x(0), InvalidArgument, "at most 250000 gates");
}

TEST(Circuit, DrawsItselfAsText) {
  Circuit circuit{3};
  const Expression angle = circuit.features(1)[0] * circuit.weights(1)[0] - 0.5;
  circuit.h(0);
  circuit.ry(angle, 2);
  circuit.cx(0, 2);
  circuit.rzx(1, 1, 0);
  EXPECT_EQ(circuit.draw(),
            "q0: -H----------------*--RZX(1):1--\n"
            "q1: ------------------|--RZX(1):0--\n"
            "q2: -RY(x0*w0 - 0.5)--X------------");
  EXPECT_THAT(circuit.draw(30), testing::HasSubstr("X--\n\nq0: -RZX"));
}

}  // namespace
}  // namespace qferry::test
