// Measurements of the state that a circuit, or a named encoding, makes of each row. They work
// through the rows in runs, and on only the qubits that can affect the result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "qferry/gradient.hpp"

namespace qferry {

/// A weighted sum of Pauli words. A word is like "X1 Y2", or "I"; qubit k is bit k of the index.
struct Observable {
  using Term = std::pair<std::string, double>;

  Observable(const char* word) : terms{{word, 1}} {}
  Observable(const std::string& word) : terms{{word, 1}} {}
  Observable(std::initializer_list<Term> sum) : terms{sum} {}
  explicit Observable(std::vector<Term> sum) : terms{std::move(sum)} {}

  /// From text such as "0.5 Z0 - X1 Y2 + 3". Throws InvalidArgument.
  [[nodiscard]] QFERRY_API static Observable parse(std::string_view sum);

  std::vector<Term> terms;
};

struct MeasureOptions {
  /// For a named encoding. Unset: the fewest that hold a row.
  std::optional<int> qubits = std::nullopt;
  /// float32 or float64, or the type of states of that precision. Unset: that of an output of
  /// yours, or else float64 if the samples or the weights are, or else float32.
  std::optional<DType> dtype = std::nullopt;
  /// Bytes for the rows that are in work at once. Unset: 512 MiB on a GPU and 32 MiB on the CPU, or
  /// what one row needs.
  std::optional<std::size_t> memory_budget = std::nullopt;
};

// A bad row's results are NaN, and wait() throws BadRow. The calls throw InvalidArgument for a
// wrong width, type, qubit, pointer, device or budget; OutOfMemory; and DeviceError. With all views
// on the stream's device, those that end in _into can be captured in a graph.

/// Queues <state|O|state> for each observable, into [rows, observables].
[[nodiscard]] QFERRY_API Array expectation(const Stream& stream, const ConstView& samples,
                                           const Encoding& encoding,
                                           const std::vector<Observable>& observables,
                                           const MeasureOptions& options = {});
[[nodiscard]] QFERRY_API Completion expectation_into(const Stream& stream, const ConstView& samples,
                                                     const View& values, const Encoding& encoding,
                                                     const std::vector<Observable>& observables,
                                                     const MeasureOptions& options = {});

/// Queues the probability of each outcome, into [rows, 2^qubits]. The first qubit is its bit 0.
[[nodiscard]] QFERRY_API Array probabilities(const Stream& stream, const ConstView& samples,
                                             const Encoding& encoding,
                                             const std::vector<int>& qubits,
                                             const MeasureOptions& options = {});
[[nodiscard]] QFERRY_API Completion probabilities_into(const Stream& stream,
                                                       const ConstView& samples, const View& values,
                                                       const Encoding& encoding,
                                                       const std::vector<int>& qubits,
                                                       const MeasureOptions& options = {});

/// Queues draws of basis indices, into [rows, shots] of int64. A bad row's are -1. A draw depends
/// on the state, the seed, the row's number and the shot's.
[[nodiscard]] QFERRY_API Array sample(const Stream& stream, const ConstView& samples,
                                      const Encoding& encoding, std::int64_t shots,
                                      std::uint64_t seed, const MeasureOptions& options = {});
[[nodiscard]] QFERRY_API Completion sample_into(const Stream& stream, const ConstView& samples,
                                                const View& shots, const Encoding& encoding,
                                                std::uint64_t seed,
                                                const MeasureOptions& options = {});

/// The vector-Jacobian products. `cotangents` is a loss's gradient in the results. If you pass
/// `values`, the same run gives those results too.
[[nodiscard]] QFERRY_API Completion
expectation_vjp_into(const Stream& stream, const ConstView& samples, const ConstView& cotangents,
                     const Gradients& gradients, const Encoding& encoding,
                     const std::vector<Observable>& observables, const MeasureOptions& options = {},
                     const std::optional<View>& values = std::nullopt);
[[nodiscard]] QFERRY_API Completion probabilities_vjp_into(
    const Stream& stream, const ConstView& samples, const ConstView& cotangents,
    const Gradients& gradients, const Encoding& encoding, const std::vector<int>& qubits,
    const MeasureOptions& options = {}, const std::optional<View>& values = std::nullopt);

}  // namespace qferry
