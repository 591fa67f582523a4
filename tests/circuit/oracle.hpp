// Circuits as textbook matrices, applied one at a time in double precision. Shares no code with the
// library: it takes only the description of a gate from there.
#pragma once

#include <functional>
#include <random>
#include <span>

#include "qferry/circuit.hpp"
#include "qferry/measure.hpp"

namespace oracle {

using Vector = std::vector<std::complex<double>>;
using Numbers = std::span<const double>;

/// A circuit of the library's, and the same one here.
class Twin {
 public:
  Twin(int qubits, int features, int weights, const std::optional<qferry::Encoding>& start = {});

  /// Of each kind in turn, with random qubits, controls and angles.
  void add_random_gates(std::mt19937_64& random, int count, bool may_be_any = true);
  /// `angles` gives the values of the gate's own for a row and its weights.
  void add(const qferry::Instruction& gate,
           std::function<std::vector<double>(Numbers, Numbers)> angles = nullptr);

  /// An empty `start` is |0...0>.
  [[nodiscard]] Vector state(Numbers row, Numbers weights, Vector start = {}) const;

  qferry::Circuit circuit;
  std::vector<qferry::Expression> x;
  std::vector<qferry::Expression> w;

 private:
  std::vector<std::function<std::vector<double>(Numbers, Numbers)>> angles_;
};

[[nodiscard]] double expectation(const Vector& state, const qferry::Observable& observable);
[[nodiscard]] std::vector<double> probabilities(const Vector& state,
                                                const std::vector<int>& qubits);

/// By a central difference of the fourth order.
[[nodiscard]] double slope(const std::function<double(Numbers)>& function, Numbers at,
                           std::size_t index);

}  // namespace oracle
