// Encodings with options, each beside its oracle.
#pragma once

#include <functional>

#include "tests/encode/circuit_oracle.hpp"
#include "tests/support/support.hpp"

namespace qferry::test {

using Row = std::span<const double>;

struct FeatureMap {
  std::string label;
  Encoding encoding;
  std::function<oracle::State(Row)> oracle;
};

/// Between them they take every path of every kernel. Most couple only a few qubits, far apart and
/// in no order, which keeps the oracle quick.
inline std::vector<FeatureMap> feature_maps(int qubits) {
  const auto qiskit = [](const std::vector<oracle::Word>& words, int reps, double alpha) {
    return [=](Row row) { return oracle::qiskit_pauli(row, words, reps, alpha); };
  };
  std::vector<FeatureMap> maps{
      {"rotation X", PennyLaneAngle{}, [](Row row) { return oracle::pennylane_angle(row, 'X'); }},
      {"rotation Y", PennyLaneAngle{Rotation::y},
       [](Row row) { return oracle::pennylane_angle(row, 'Y'); }},
      {"rotation Z", PennyLaneAngle{Rotation::z},
       [](Row row) { return oracle::pennylane_angle(row, 'Z'); }},
      {"qiskit-z", QiskitZ{.reps = 3, .alpha = 1.3}, qiskit({{"Z"}}, 3, 1.3)},
      {"single letters", QiskitPauli{.paulis = {"Y", "x"}, .reps = 1},
       qiskit({{"Y"}, {"X"}}, 1, 2)}};
  if (qubits <= 9) {
    maps.push_back({"qiskit-zz", QiskitZz{}, qiskit({{"Z"}, {"ZZ"}}, 2, 2)});
    maps.push_back({"pennylane-iqp", PennyLaneIqp{},
                    [](Row row) { return oracle::pennylane_iqp(row, 1, {}); }});
  }
  if (qubits == 9) {
    maps.push_back({"more steps than a pass",
                    QiskitPauli{.paulis = {"XY", "YZX"}, .reps = 1, .alpha = 0.3},
                    qiskit({{"XY"}, {"YZX"}}, 1, 0.3)});
  }
  if (qubits < 3) return maps;

  const int top = qubits - 1;
  const int middle = qubits / 2;
  const QubitTuples pairs{{top, 0}, {middle, top}, {0, middle}};
  for (const int reps : {1, 2, 4}) {
    maps.push_back({"listed pairs, reps " + std::to_string(reps),
                    PennyLaneIqp{reps, {{{top, 0}, {middle, top}, {0, middle}}}},
                    [=](Row row) { return oracle::pennylane_iqp(row, reps, pairs); }});
  }
  maps.push_back({"a pair twice", PennyLaneIqp{2, {{{0, top}, {top, 0}}}}, [=](Row row) {
                    return oracle::pennylane_iqp(row, 2, {{0, top}, {top, 0}});
                  }});
  maps.push_back(
      {"ZZ alone", QiskitPauli{{"ZZ"}, 3, pairs, -0.7}, qiskit({{"ZZ", pairs}}, 3, -0.7)});

  std::string longest;
  std::vector<int> backwards;
  for (int k = top; k >= 0; --k) {
    longest += "XYY"[k % 3];
    backwards.push_back(k);
  }
  QubitTuples tuples = pairs;
  tuples.insert(tuples.end(), {{middle}, backwards});
  maps.push_back(
      {"mixed words", QiskitPauli{{"YX", longest, "Z", "IY", "ZZ"}, 2, tuples, 0x1p-6},
       qiskit(
           {{"YX", pairs}, {longest, {backwards}}, {"Z", {{middle}}}, {"IY", pairs}, {"ZZ", pairs}},
           2, 0x1p-6)});
  return maps;
}

/// Both sides of each switch between kernels or between their shapes.
inline constexpr std::array switch_qubits{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13};

/// Values near enough to pi that a product of many (pi - x) stays an ordinary angle.
inline Rows<double> feature_rows(std::mt19937_64& random, std::int64_t rows, int qubits) {
  Rows<double> samples = random_samples(random, "angle", rows, qubits, 0.5);
  for (double& value : samples.values) value = static_cast<float>(value + 1.5);
  return samples;
}

/// More than one block holds, and never a whole number of blocks.
inline std::int64_t rows_past_a_block(int qubits) { return (4096 >> std::max(qubits, 4)) + 2; }

/// The first, the last and one between: a wrong row is wrong by its place in a block.
inline std::array<std::int64_t, 3> probed_rows(std::int64_t rows) {
  return {0, rows * 2 / 3, rows - 1};
}

}  // namespace qferry::test
