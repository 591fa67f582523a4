#include "qferry/circuit.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/selftest/checks.hpp"
#include "qferry/error.hpp"
#include "qferry/measure.hpp"

namespace qferry::selftest {
namespace {

/// Has each kind of step, and with many qubits takes several passes.
Circuit mixed_circuit(int qubits) {
  Circuit circuit{qubits};
  const auto x = circuit.features(2);
  const auto w = circuit.weights(2);
  for (int q = 0; q < qubits; ++q) circuit.u(x[q % 2] * w[0] + q, sin(w[1]), 0.5, q);
  for (int q = 0; q < qubits; ++q) {
    const int next = (q + 1) % qubits;
    if (q % 5 == 0) circuit.cx(next, q);
    if (q % 5 == 1) circuit.rzz(x[0] - w[1], q, next);
    if (q % 5 == 2) circuit.cry(w[0], q, next);
    if (q % 5 == 3) circuit.cp(x[1], q, next);
    circuit.cz(q, (q + 2) % qubits);
  }
  // A GPU adds up so many phases as angles.
  for (int a = std::max(0, qubits - 4); a < qubits; ++a) {
    for (int b = a + 1; b < qubits; ++b) circuit.rzz(x[1] * (b - a), a, b);
  }
  for (int q = std::max(0, qubits - 4); q < qubits; ++q) circuit.h(q);
  circuit.h(0);
  return circuit;
}

std::vector<Array> results_of_circuit(const Stream& stream, int qubits, DType real) {
  const Array samples = Table::random({qubits < 8 ? 70 : 2, 2}).to(stream, real);
  const Array weights = Table::random({1, 2}).to(stream, real);
  const Encoding bound = mixed_circuit(qubits).bind(weights);
  std::string all;
  for (int q = 0; q < qubits; ++q) all += detail::concat("ZXY"[q % 3], q);
  const std::vector<Observable> observables{{{all, 4}, {"Z1", 1}}, "X0"};
  const std::vector measured{qubits - 1, 0};
  const auto like = [&](const Array& other) { return Array{stream, other.shape(), real}; };
  std::vector results{expectation(stream, samples, bound, observables),
                      probabilities(stream, samples, bound, measured), like(samples),
                      like(samples)};
  expectation_vjp_into(stream, samples, samples, {results[2]}, bound, observables).wait();
  const Array cotangents = Table::random(results[1].shape()).to(stream, real);
  probabilities_vjp_into(stream, samples, cotangents, {{}, results[3]}, bound, measured).wait();
  return results;
}

void check_circuits(Device device) {
  for (const int qubits : {3, 10, 14}) {
    const auto expected = results_of_circuit(Stream{Device::cpu()}, qubits, DType::float64);
    for (const DType real : precisions_on(device)) {
      const auto found = results_of_circuit(Stream{device}, qubits, real);
      for (std::size_t i = 0; i < found.size(); ++i)
        require_close(found[i], numbers_in(expected[i]),
                      detail::concat("result ", i, " at ", qubits, " qubits"));
    }
  }
}

void check_shots(Device device) {
  Circuit pair{10};
  pair.h(0);
  pair.cx(0, 9);
  const HostArray shots = sample(Stream{device}, Table{{1, 0}}, pair, 200, 1).to_host();
  const auto zeros = std::ranges::count(shots.values<std::int64_t>(), 0);
  if (zeros < 70 || zeros > 130 ||
      zeros + std::ranges::count(shots.values<std::int64_t>(), 513) != 200)
    throw Error{"the shots of a Bell pair are not half 00 and half 11"};
}

}  // namespace

void add_circuit_checks(Checks& checks, Device device) {
  checks.push_back({"circuits", [=] { check_circuits(device); }});
  checks.push_back({"shots", [=] { check_shots(device); }});
}

}  // namespace qferry::selftest
