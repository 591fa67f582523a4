#include "tests/encode/circuit_oracle.hpp"

#include <cmath>
#include <numbers>

namespace oracle {
namespace {

State zero_state(std::size_t qubits) {
  State state(std::size_t{1} << qubits);
  state[0] = 1;
  return state;
}

void apply_letter(State& state, char letter, int qubit) {
  const std::size_t bit = std::size_t{1} << qubit;
  for (std::size_t index = 0; index < state.size() && letter != 'I'; ++index) {
    if ((index & bit) != 0) continue;
    Amplitude& zero = state[index];
    Amplitude& one = state[index | bit];
    if (letter != 'X') one = -one;
    if (letter != 'Z') std::swap(zero, one);
    if (letter != 'Y') continue;
    // Y = i X Z
    zero = {-zero.imag(), zero.real()};
    one = {-one.imag(), one.real()};
  }
}

/// exp(-i angle P / 2), where the word's last letter acts on the first qubit.
void rotate(State& state, const std::string& word, const std::vector<int>& qubits,
            long double angle) {
  State image = state;
  for (std::size_t k = 0; k < word.size(); ++k)
    apply_letter(image, word[word.size() - 1 - k], qubits[k]);
  const long double cos = std::cos(angle / 2);
  const long double sin = std::sin(angle / 2);
  for (std::size_t i = 0; i < state.size(); ++i) {
    state[i] = {cos * state[i].real() + sin * image[i].imag(),
                cos * state[i].imag() - sin * image[i].real()};
  }
}

Tuples all_tuples(int qubits, std::size_t size) {
  if (size == 0) return {{}};
  Tuples tuples;
  for (const std::vector<int>& shorter : all_tuples(qubits, size - 1)) {
    for (int next = shorter.empty() ? 0 : shorter.back() + 1; next < qubits; ++next) {
      tuples.push_back(shorter);
      tuples.back().push_back(next);
    }
  }
  return tuples;
}

}  // namespace

State pennylane_angle(std::span<const double> row, char axis) {
  State state = zero_state(row.size());
  const auto top = static_cast<int>(row.size()) - 1;
  for (int wire = 0; wire <= top; ++wire) rotate(state, {axis}, {top - wire}, row[wire]);
  return state;
}

State pennylane_iqp(std::span<const double> row, int reps, const Tuples& pairs) {
  State state = zero_state(row.size());
  const auto top = static_cast<int>(row.size()) - 1;
  for (int rep = 0; rep < reps; ++rep) {
    hadamard_on_all(state);
    for (int wire = 0; wire <= top; ++wire) rotate(state, "Z", {top - wire}, row[wire]);
    for (const std::vector<int>& pair : pairs.empty() ? all_tuples(top + 1, 2) : pairs) {
      rotate(state, "ZZ", {top - pair[0], top - pair[1]},
             static_cast<long double>(row[pair[0]]) * row[pair[1]]);
    }
  }
  return state;
}

State qiskit_pauli(std::span<const double> row, const std::vector<Word>& words, int reps,
                   double alpha) {
  State state = zero_state(row.size());
  long double global_phase = 0;
  for (int rep = 0; rep < reps; ++rep) {
    hadamard_on_all(state);
    for (const auto& [letters, tuples] : words) {
      for (const std::vector<int>& qubits :
           tuples.empty() ? all_tuples(static_cast<int>(row.size()), letters.size()) : tuples) {
        long double angle = alpha;
        for (const int qubit : qubits) {
          const long double value = row[qubit];
          angle *= qubits.size() == 1 ? value : std::numbers::pi - value;
        }
        rotate(state, letters, qubits, angle);
        global_phase += angle / 2;
      }
    }
  }
  const Amplitude factor = std::polar(1.0L, global_phase);
  for (Amplitude& amplitude : state) amplitude *= factor;
  return state;
}

}  // namespace oracle
