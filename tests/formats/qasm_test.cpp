#include <numbers>

#include "tests/circuit/support.hpp"
#include "tests/formats/fuzz/exercise.hpp"

namespace qferry::test {
namespace {

std::vector<Complex128> state_of_circuit(const Circuit& circuit, std::vector<double> row = {},
                                         std::vector<double> weights = {}) {
  return read_states(encode(Stream{Device::cpu()}, host_view(std::span{row}),
                            circuit.bind(host_view(std::span{weights}))))
      .values;
}

void expect_qasm_refusal(const std::string& text, const char* cause) {
  EXPECT_ERROR(Circuit::from_qasm(text), InvalidArgument, cause) << text.substr(0, 200);
}

TEST(Qasm, WhatIsWrittenReadsBackAsTheSameCircuit) {
  std::mt19937_64 random{11};
  oracle::Twin twin{6, 12, 11};
  twin.add_random_gates(random, 400);
  const auto row = random_numbers(random, 1, 12).values;
  const auto weights = random_numbers(random, 1, 11).values;
  const Circuit read = Circuit::from_qasm(twin.circuit.to_qasm());
  EXPECT_LT(distance_between(state_of_circuit(read, row, weights), twin.state(row, weights)),
            1e-13);
  EXPECT_EQ(read.to_qasm(), twin.circuit.to_qasm());

  // With another spacing the definitions are unfolded, as any other program would.
  std::string respaced = twin.circuit.to_qasm();
  for (std::size_t at = 0; (at = respaced.find("\n}", at)) != std::string::npos;)
    respaced[at] = ' ';
  const Circuit unfolded = Circuit::from_qasm(respaced);
  EXPECT_GT(unfolded.instructions().size(), read.instructions().size());
  EXPECT_LT(distance_between(state_of_circuit(unfolded, row, weights), twin.state(row, weights)),
            1e-13);
}

TEST(Qasm, TheDeepestAngleReadsBack) {
  Circuit circuit{1};
  Expression angle = circuit.features(1)[0];
  for (int depth = 1; depth < 1990; ++depth) angle = 1 - angle;
  circuit.rx(angle, 0);
  EXPECT_EQ(state_of_circuit(Circuit::from_qasm(circuit.to_qasm()), {0.25}),
            state_of_circuit(circuit, {0.25}));
}

TEST(Qasm, UnfoldsGatesLoopsRegistersAndModifiers) {
  const Circuit read = Circuit::from_qasm(R"(
    OPENQASM 3.0; include "stdgates.inc";  /* x10 is the
      last feature */
    input float[64] x10; input angle θ; input float x2; input array[float[64], 2] v;
    const int n = 2;
    qubit[n] a; qubit b; bit[3] c;
    gate pair(t) p, q { ry(t/2) p; cx p, q; gphase(-t); }
    h a;
    for int i in [n - 1:-1:0] { pair(x10 - 2**-i * v[i]) a[(i + 4) % n], b; }
    negctrl @ inv @ pair(-θ**2) b, a[-1], a[0];
    for float t in {1.5e-1, π/2} pow(2) @ rx(t * x2) b;
    barrier a, b; delay[20ns] a;
    c[2] = measure b; measure a[0] -> c[0];
  )");
  ASSERT_EQ(read.feature_count(), 2);
  ASSERT_EQ(read.weight_count(), 3);
  oracle::Twin twin{3, 0, 0};
  const auto add = [&](Instruction gate, double angle) {
    gate.angles = {angle};
    twin.add(gate, [=](auto, auto) { return std::vector{angle}; });
  };
  const std::vector x{0.3, 0.7};
  const std::vector w{1.1, 1.3, 1.7};
  twin.add({"h", {}, {0}});
  twin.add({"h", {}, {1}});
  for (const int i : {1, 0}) {
    const double t = x[1] - w[1 + i] / (1 + i);
    add({"ry", {}, {i}}, t / 2);
    twin.add({"cx", {}, {i, 2}});
    add({"global_phase"}, -t);
  }
  twin.add({"x", {}, {2}});
  add({"p", {}, {2}}, -w[0] * w[0]);
  twin.add({"ccx", {}, {2, 1, 0}});
  add({"cry", {}, {2, 1}}, w[0] * w[0] / 2);
  twin.add({"x", {}, {2}});
  add({"rx", {}, {2}}, 2 * x[0] * (0.15 + std::numbers::pi / 2));
  EXPECT_LT(distance_between(state_of_circuit(read, x, w), twin.state({}, {})), 1e-14);
}

TEST(Qasm, ReadsVersion2FromAFileAsWindowsSavesIt) {
  const std::string text =
      "OPENQASM 2.0;\r\ninclude \"qelib1.inc\";\r\nqreg q[4]; creg c[4]; // four\r\n"
      "x q; u3(2^2/4, 0, ln(1)) q[3];\r\nc3x q[0],q[1],q[2],q[3];\r\nmeasure q -> c;\r\n";
  std::string wide = "\xFF\xFE";
  for (const char letter : text) wide += {letter, '\0'};
  const ScratchFolder folder;
  for (const std::string& content : {text, "\xEF\xBB\xBF" + text, wide}) {
    const auto state = state_of_circuit(Circuit::read_qasm(folder.write("a.qasm", content)));
    EXPECT_NEAR(state[7].real(), std::cos(0.5), 1e-15);
    EXPECT_NEAR(state[15].real(), -std::sin(0.5), 1e-15);
  }
  EXPECT_ERROR(Circuit::read_qasm(folder.write("b.qasm", text + "reset q;")), InvalidArgument,
               "b.qasm: line 7: reset is not supported");
}

TEST(Qasm, ElementsOfAVectorKeepTheirColumns) {
  const Circuit read = Circuit::from_qasm("input float _x_2_; qubit q; ry(_x_2_) q;");
  EXPECT_NEAR(state_of_circuit(read, {7, 7, 1})[0].real(), std::cos(0.5), 1e-15);
}

TEST(Qasm, RefusesByLine) {
  const std::string head = "qubit[2] q; bit c;\n";
  expect_qasm_refusal(head + "c = measure q[0];\nh q[1];\nh q[0];",
                      "line 4: a gate follows the measurement of qubit 0 on line 2");
  expect_qasm_refusal(head + "while (c) h q;", "line 2: while is not supported");
  expect_qasm_refusal(head + "input float n;\nfor int i in [0:n] h q;",
                      "line 3: expected a fixed whole number");
  expect_qasm_refusal(head + "\nfoo q;", "line 3: unknown gate 'foo'");
  expect_qasm_refusal(head + "h q[2];", "line 2: 'q' has no element 2");
  expect_qasm_refusal(head + "cx q[0], q[0];", "line 2: cx names qubit 0 twice");
  expect_qasm_refusal(head + "h q;\nrx q[0];", "line 3: rx takes 1 angle, not 0");
  expect_qasm_refusal(head + "rx(1/0) q;", "line 2: an angle of rx holds NaN");
  expect_qasm_refusal(head + "rx(2^3) q;", "line 2: expected ','");
  expect_qasm_refusal(head + "pow(0.5) @ x q;", "line 2: expected a fixed whole number");
  expect_qasm_refusal(head + "h q", "line 2: expected ';', but the text ends");
  expect_qasm_refusal(head + "include \"other.inc\";", "line 2: expected stdgates.inc");
  expect_qasm_refusal("input float x1;\ninput float _x_1_;", "have the same number");
  expect_qasm_refusal("", "declares no qubits");
  EXPECT_ERROR(Circuit::from_qasm(head, "data"), InvalidArgument,
               "no input has the features' name");
  EXPECT_ERROR((Circuit{2, Amplitude{}}.to_qasm()), InvalidArgument, "starts with amplitude");
}

TEST(Qasm, BoundsNestingAndExpansion) {
  const std::string head = "qubit q;\n";
  expect_qasm_refusal(head + "rx(" + std::string(100'000, '(') + ") q;", "nested too deeply");
  expect_qasm_refusal(head + "gate g a { g a; } g q;", "nest more than 100 deep");
  expect_qasm_refusal(head + std::string(100'000, '{'), "nest more than 100 deep");
  expect_qasm_refusal(head + "pow(1000000000) @ x q;", "at most 250000 gates");
  expect_qasm_refusal(head + "for int i in [0:1000000000] {" + std::string(1000, ' ') + '}',
                      "too many steps");
  expect_qasm_refusal("qubit[1000000000] q;", "1 to 10000 qubits");
  expect_qasm_refusal("input array[float, 2000000000] w;", "at most 1000000");
}

TEST(Qasm, RandomWordsAreReadOrRefused) {
  const std::array words{"h q;",      "cx q[0], q[1];",
                         "rx(x0) q;", "gate g(t) a { rz(t) a; }",
                         "g(1) q;",   "ctrl @",
                         "inv @",     "for int i in [0:2]",
                         "{",         "}",
                         "(",         "-",
                         "/*",        "\"",
                         "q",         ";"};
  std::mt19937_64 random{5};
  for (int trial = 0; trial < 500; ++trial) {
    std::string text = "input float x0; qubit[2] q;";
    for (int i = 0; i < 4; ++i) text.append(words.at(random() % (1 + trial % words.size()))) += ' ';
    EXPECT_NO_THROW(exercise_qasm(text)) << text;
  }
}

}  // namespace
}  // namespace qferry::test
