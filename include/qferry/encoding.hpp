#pragma once

#include <complex>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "qferry/api.hpp"

namespace qferry {

// Qubit k is bit k of an amplitude's index, except in PennyLane's maps: there qubit 0 is the top
// bit.

/// The row, padded to 2^n values and scaled to length 1.
struct Amplitude {
  std::complex<double> pad_with = 0;
};
/// Qubit k is cos(x[k]) |0> + sin(x[k]) |1>.
struct Angle {};

/// Whether a row's first bit is the lowest of the index, as in Qiskit, or the top, as in PennyLane.
enum class BitOrder : std::uint8_t { little, big };
/// The basis state whose index is the row's one value or, given a `bit_order`, its n bits.
struct Basis {
  std::optional<BitOrder> bit_order = std::nullopt;
};
/// Qubit k is (|0> + exp(i x[k]) |1>) / sqrt(2).
struct Phase {};
/// Phase, then a Hadamard gate on every qubit.
struct IqpZ {};
/// IqpZ with pair phases: n linear terms, then weights for (0,1), (0,2), ..., (1,2), ...
struct Iqp {};

enum class Rotation : std::uint8_t { x, y, z };
/// PennyLane's AngleEmbedding.
struct PennyLaneAngle {
  Rotation rotation = Rotation::x;
};
/// PennyLane's IQPEmbedding.
struct PennyLaneIqp {
  int reps = 1;
  /// Unset: every pair.
  std::optional<std::vector<std::pair<int, int>>> pairs = std::nullopt;
};

enum class Entanglement : std::uint8_t { full, linear, reverse_linear, pairwise, circular, sca };
/// A word acts, in order, on the tuples of its length. With none of length 1, a single letter acts
/// on every qubit.
using QubitTuples = std::vector<std::vector<int>>;

/// Qiskit's z_feature_map.
struct QiskitZ {
  int reps = 2;
  double alpha = 2;
};
/// Qiskit's zz_feature_map.
struct QiskitZz {
  int reps = 2;
  std::variant<Entanglement, QubitTuples> entanglement = Entanglement::full;
  double alpha = 2;
};
/// Qiskit's pauli_feature_map. A word's last letter acts on a tuple's first qubit.
struct QiskitPauli {
  std::vector<std::string> paulis = {"Z", "ZZ"};
  int reps = 2;
  std::variant<Entanglement, QubitTuples> entanglement = Entanglement::full;
  double alpha = 2;
};

/// A string is text as a user would type it, and is read as the option's type: "3", "0-1,1-2".
using OptionValue = std::variant<std::string, std::int64_t, double, std::complex<double>,
                                 std::vector<std::string>, QubitTuples>;
using OptionValues = std::map<std::string, OptionValue>;

/// For people to read.
[[nodiscard]] QFERRY_API std::string to_string(const OptionValue& value);

/// A `choice` is one of the option's choices, and those may also stand in place of `tuples`.
enum class OptionType : std::uint8_t { integer, real, complex, choice, words, tuples };

/// Later releases may append fields, here and below.
struct EncodingOption {
  std::string_view name;
  OptionType type;
  /// Unset if leaving the option out has a meaning of its own.
  std::optional<OptionValue> default_value = std::nullopt;
  std::vector<std::string_view> choices = {};
};

struct EncodingInfo {
  std::string_view name;
  std::string_view summary;
  std::vector<EncodingOption> options = {};
};

class Circuit;

namespace detail {
struct Internals;
struct Recipe;
}  // namespace detail

/// Any of the encodings above, or a circuit, as a run-time value.
class QFERRY_API Encoding {
 public:
  /// Each throws InvalidArgument for an option that no number of qubits would suit.
  Encoding(const Amplitude& options);
  Encoding(const Angle& options);
  Encoding(const Basis& options);
  Encoding(const Phase& options);
  Encoding(const IqpZ& options);
  Encoding(const Iqp& options);
  Encoding(const PennyLaneAngle& options);
  Encoding(const PennyLaneIqp& options);
  Encoding(const QiskitZ& options);
  Encoding(const QiskitZz& options);
  Encoding(const QiskitPauli& options);
  /// For one without weights; else see Circuit::bind.
  Encoding(const Circuit& circuit);

  Encoding(const Encoding&) = default;
  Encoding& operator=(const Encoding&) = default;
  ~Encoding() = default;

  /// From text, such as named("qiskit-zz", {{"reps", "3"}, {"entanglement", "0-1,1-2"}}).
  /// Throws InvalidArgument, listing the valid ones, for any other name, option or value.
  [[nodiscard]] static Encoding named(std::string_view name,
                                      const std::map<std::string, std::string>& options = {});
  /// The same from typed values, such as make("qiskit-zz", {{"reps", 3}, {"alpha", 1.5}}).
  [[nodiscard]] static Encoding make(std::string_view name, const OptionValues& options);
  [[nodiscard]] static std::vector<std::string_view> names();
  /// Every named encoding, with its options.
  [[nodiscard]] static std::vector<EncodingInfo> table();

  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] bool is_circuit() const;
  /// Whether a row is one basis index, which does not tell the number of qubits.
  [[nodiscard]] bool takes_index() const;

 private:
  friend detail::Internals;
  Encoding(std::string_view name, const OptionValues& options);
  explicit Encoding(std::shared_ptr<const detail::Recipe> recipe) : state_{std::move(recipe)} {}

  std::shared_ptr<const detail::Recipe> state_;
};

}  // namespace qferry
