#pragma once

#include <complex>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qferry/encoding.hpp"
#include "qferry/expression.hpp"
#include "qferry/view.hpp"

namespace qferry {

/// One gate of a circuit. Later releases may append fields.
struct Instruction {
  /// One of Circuit::gate_names(), whose angles, qubits and matrices are Qiskit's.
  std::string name;
  std::vector<Expression> angles = {};
  std::vector<int> qubits = {};
  /// More qubits, which must all be 1 for it to act.
  std::vector<int> controls = {};
  bool is_inverse = false;
  /// For "pauli_rotation", exp(-i angle P / 2): a letter of X, Y and Z for each qubit in turn.
  std::string word = {};
  /// For "unitary", on one or two qubits: row by row, with the first qubit as the low bit.
  std::vector<std::complex<double>> matrix = {};
};

namespace detail {
class CircuitState;
}

/// Your own encoding: gates whose angles depend on a row's features and on weights. Qubit k is bit
/// k of an amplitude's index. Copies are cheap, and share what has been compiled until one changes.
/// Its calls throw InvalidArgument, and then leave it as it was.
class QFERRY_API Circuit {
 public:
  static constexpr int max_qubits = 10'000;
  static constexpr int max_gates = 250'000;
  /// Of the features, and of the weights.
  static constexpr int max_symbols = 1'000'000;

  /// It begins with the row's state under `start`, a named encoding, or else with |0...0>.
  explicit Circuit(int qubits, const std::optional<Encoding>& start = std::nullopt);
  Circuit(const Circuit&) = default;
  Circuit& operator=(const Circuit&) = default;
  ~Circuit() = default;

  /// From OpenQASM 3 or 2. The inputs that `features` names, as a vector or as the stem of x0, x1,
  /// ..., are the features by number. The others are the weights, in the order of the text.
  [[nodiscard]] static Circuit from_qasm(std::string_view text, std::string_view features = "x",
                                         const std::optional<Encoding>& start = std::nullopt);
  /// The same from a file. Also throws FileError.
  [[nodiscard]] static Circuit read_qasm(const std::filesystem::path& path,
                                         std::string_view features = "x",
                                         const std::optional<Encoding>& start = std::nullopt);
  /// OpenQASM 3, with the vectors x and w as inputs. That has no way to say a start, so a circuit
  /// with one is refused: write its without_start().
  [[nodiscard]] std::string to_qasm() const;
  [[nodiscard]] Circuit without_start() const;
  /// A line for each qubit, folded to `width` characters. It stops after some hundred gates.
  [[nodiscard]] std::string draw(int width = 100) const;

  /// Symbols for the next `count` columns of the samples, or of the weights.
  [[nodiscard]] std::vector<Expression> features(int count);
  [[nodiscard]] std::vector<Expression> weights(int count);

  [[nodiscard]] int qubit_count() const;
  [[nodiscard]] int feature_count() const;
  [[nodiscard]] int weight_count() const;
  [[nodiscard]] const std::vector<Instruction>& instructions() const;

  /// The circuit as it is now, for any call that takes an encoding. The weights are one row or
  /// column, or a row for each sample. They are not copied: each call reads them anew.
  [[nodiscard]] Encoding bind(const ConstView& weights) const;

  [[nodiscard]] static std::vector<std::string_view> gate_names();
  void append(Instruction gate);

  using Radians = const Expression&;
  void id(int qubit) { append({"id", {}, {qubit}}); }
  void x(int qubit) { append({"x", {}, {qubit}}); }
  void y(int qubit) { append({"y", {}, {qubit}}); }
  void z(int qubit) { append({"z", {}, {qubit}}); }
  void h(int qubit) { append({"h", {}, {qubit}}); }
  void s(int qubit) { append({"s", {}, {qubit}}); }
  void sdg(int qubit) { append({"sdg", {}, {qubit}}); }
  void t(int qubit) { append({"t", {}, {qubit}}); }
  void tdg(int qubit) { append({"tdg", {}, {qubit}}); }
  void sx(int qubit) { append({"sx", {}, {qubit}}); }
  void sxdg(int qubit) { append({"sxdg", {}, {qubit}}); }
  void rx(Radians theta, int qubit) { append({"rx", {theta}, {qubit}}); }
  void ry(Radians theta, int qubit) { append({"ry", {theta}, {qubit}}); }
  void rz(Radians theta, int qubit) { append({"rz", {theta}, {qubit}}); }
  void p(Radians theta, int qubit) { append({"p", {theta}, {qubit}}); }
  void r(Radians theta, Radians phi, int qubit) { append({"r", {theta, phi}, {qubit}}); }
  void u(Radians theta, Radians phi, Radians lambda, int qubit) {
    append({"u", {theta, phi, lambda}, {qubit}});
  }
  void cx(int control, int target) { append({"cx", {}, {control, target}}); }
  void cy(int control, int target) { append({"cy", {}, {control, target}}); }
  void cz(int control, int target) { append({"cz", {}, {control, target}}); }
  void ch(int control, int target) { append({"ch", {}, {control, target}}); }
  void cs(int control, int target) { append({"cs", {}, {control, target}}); }
  void csdg(int control, int target) { append({"csdg", {}, {control, target}}); }
  void csx(int control, int target) { append({"csx", {}, {control, target}}); }
  void crx(Radians theta, int control, int target) { append({"crx", {theta}, {control, target}}); }
  void cry(Radians theta, int control, int target) { append({"cry", {theta}, {control, target}}); }
  void crz(Radians theta, int control, int target) { append({"crz", {theta}, {control, target}}); }
  void cp(Radians theta, int control, int target) { append({"cp", {theta}, {control, target}}); }
  // NOLINTNEXTLINE(bugprone-exception-escape): the gate, and no exchange of objects
  void swap(int a, int b) { append({"swap", {}, {a, b}}); }
  void iswap(int a, int b) { append({"iswap", {}, {a, b}}); }
  void dcx(int a, int b) { append({"dcx", {}, {a, b}}); }
  void ecr(int a, int b) { append({"ecr", {}, {a, b}}); }
  void rxx(Radians theta, int a, int b) { append({"rxx", {theta}, {a, b}}); }
  void ryy(Radians theta, int a, int b) { append({"ryy", {theta}, {a, b}}); }
  void rzz(Radians theta, int a, int b) { append({"rzz", {theta}, {a, b}}); }
  void rzx(Radians theta, int a, int b) { append({"rzx", {theta}, {a, b}}); }
  void cswap(int control, int a, int b) { append({"cswap", {}, {control, a, b}}); }
  void ccx(int a, int b, int target) { append({"ccx", {}, {a, b, target}}); }
  void ccz(int a, int b, int target) { append({"ccz", {}, {a, b, target}}); }
  void mcx(const std::vector<int>& controls, int target) { append({"x", {}, {target}, controls}); }
  void mcp(Radians theta, const std::vector<int>& controls, int target) {
    append({"p", {theta}, {target}, controls});
  }
  /// exp(-i theta P / 2) for a word such as "X0 Y2".
  void pauli_rotation(Radians theta, std::string_view word, const std::vector<int>& controls = {});
  void unitary(const std::vector<std::complex<double>>& matrix, const std::vector<int>& qubits) {
    append({"unitary", {}, qubits, {}, false, {}, matrix});
  }

 private:
  friend detail::Internals;
  detail::CircuitState& edit();

  std::shared_ptr<detail::CircuitState> state_;
};

}  // namespace qferry
