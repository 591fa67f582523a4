// The feature maps gate by gate, in long double. Shares no code with the library.
#pragma once

#include <string>

#include "tests/encode/oracle.hpp"

namespace oracle {

using Tuples = std::vector<std::vector<int>>;

/// A word and the qubits that it acts on. No tuples stands for all, in lexicographic order.
struct Word {
  std::string letters;
  Tuples tuples = {};
};

State pennylane_angle(std::span<const double> row, char axis);
State pennylane_iqp(std::span<const double> row, int reps, const Tuples& pairs);
State qiskit_pauli(std::span<const double> row, const std::vector<Word>& words, int reps,
                   double alpha);

}  // namespace oracle
