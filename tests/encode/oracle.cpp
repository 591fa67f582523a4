#include "tests/encode/oracle.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <string>

#include "tests/encode/circuit_oracle.hpp"

namespace oracle {
namespace {

using Qubit = std::array<Amplitude, 2>;

const long double root_half = std::sqrt(0.5L);

Qubit hadamard(const Qubit& qubit) {
  return {(qubit[0] + qubit[1]) * root_half, (qubit[0] - qubit[1]) * root_half};
}

Qubit qubit_of(std::string_view encoding, long double x) {
  if (encoding == "angle") return {std::cos(x), std::sin(x)};
  const Qubit phase{root_half, std::polar(root_half, x)};
  if (encoding == "phase") return phase;
  if (encoding == "iqp-z") return hadamard(phase);
  throw std::logic_error{"oracle::state lacks the encoding " + std::string{encoding}};
}

State iqp(std::span<const double> row, int qubits) {
  std::vector<std::vector<long double>> weight(qubits, std::vector<long double>(qubits));
  std::size_t next = qubits;
  for (int j = 0; j < qubits; ++j) {
    weight[j][j] = row[j];
    for (int k = j + 1; k < qubits; ++k) weight[j][k] = row[next++];
  }
  std::vector<long double> phases(std::size_t{1} << qubits);
  for (std::size_t index = 1; index < phases.size(); ++index) {
    const int j = std::countr_zero(index);
    phases[index] = phases[index & (index - 1)];
    for (std::size_t rest = index; rest != 0; rest &= rest - 1) {
      phases[index] += weight[j][std::countr_zero(rest)];
    }
  }
  State state;
  const long double magnitude = std::pow(root_half, qubits);
  for (const long double phase : phases) state.push_back(std::polar(magnitude, phase));
  hadamard_on_all(state);
  return state;
}

}  // namespace

void hadamard_on_all(State& state) {
  for (std::size_t bit = 1; bit < state.size(); bit *= 2) {
    for (std::size_t index = 0; index < state.size(); ++index) {
      if ((index & bit) != 0) continue;
      const Qubit result = hadamard({state[index], state[index | bit]});
      state[index] = result[0];
      state[index | bit] = result[1];
    }
  }
}

State normalised(State values, int qubits) {
  long double largest = 0;
  for (const Amplitude& value : values) largest = std::max(largest, std::abs(value));
  long double squares = 0;
  for (Amplitude& value : values) squares += std::norm(value /= largest);
  for (Amplitude& value : values) value /= std::sqrt(squares);
  values.resize(std::size_t{1} << qubits);
  return values;
}

State state(std::string_view encoding, std::span<const double> row, int qubits) {
  if (encoding == "amplitude") return normalised({row.begin(), row.end()}, qubits);
  if (encoding == "iqp") return iqp(row, qubits);
  if (encoding == "pennylane-angle") return pennylane_angle(row, 'X');
  if (encoding == "pennylane-iqp") return pennylane_iqp(row, 1, {});
  if (encoding == "qiskit-z") return qiskit_pauli(row, {{"Z"}}, 2, 2);
  if (encoding == "qiskit-zz" || encoding == "qiskit-pauli")
    return qiskit_pauli(row, {{"Z"}, {"ZZ"}}, 2, 2);
  if (encoding == "basis") {
    State one_hot(std::size_t{1} << qubits);
    one_hot.at(static_cast<std::size_t>(row[0])) = 1;
    return one_hot;
  }
  State product{1};
  for (const double x : row) {
    State wider;
    for (const Amplitude& factor : qubit_of(encoding, x)) {
      for (const Amplitude& amplitude : product) wider.push_back(factor * amplitude);
    }
    product = std::move(wider);
  }
  return product;
}

Amplitude product_amplitude(std::string_view encoding, std::span<const double> row,
                            std::int64_t index) {
  if (encoding == "basis") return static_cast<double>(index) == row[0] ? 1 : 0;
  Amplitude product = 1;
  for (std::size_t k = 0; k < row.size(); ++k)
    product *= qubit_of(encoding, row[k])[index >> k & 1];
  return product;
}

}  // namespace oracle
