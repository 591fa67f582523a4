// Which kernels make an encoding's states on a given number of qubits.
#pragma once

#include <variant>

#include "core/encode/recipe.hpp"
#include "core/hal/encode.hpp"
#include "core/runtime/operation.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

class EncodePlan {
 public:
  using Form = std::variant<Amplitude, hal::ProductMap, Iqp, hal::Layers>;

  /// Takes qubits that resolve_qubits() gave. Throws InvalidArgument for too long a circuit.
  EncodePlan(const Encoding& encoding, int qubits);

  /// A circuit has none, unless it has a start. A Pauli map that is no Layers is a circuit.
  [[nodiscard]] bool has_form() const { return form_.has_value(); }
  [[nodiscard]] const Form& form() const { return form_.value(); }
  [[nodiscard]] const std::optional<BoundCircuit>& circuit() const { return circuit_; }
  [[nodiscard]] int qubits() const { return qubits_; }

  /// Whether rows have fewer values than the kernels read, and so must be widened().
  [[nodiscard]] bool lacks_angles(Shape samples) const {
    return takes_short_rows_ && samples.cols < qubits_;
  }

  /// Rows of samples or of their gradients, with column k for bit k of the index.
  [[nodiscard]] hal::Matrix by_bit(const ViewState& view, std::int64_t first_row,
                                   std::int64_t rows) const;

  /// Queues the form's kernels, for samples that are by_bit().
  void launch(Operation& op, const hal::EncodeArgs& args) const;

 private:
  std::optional<Form> form_;
  std::optional<BoundCircuit> circuit_;
  int qubits_;
  bool first_qubit_is_top_;
  bool takes_short_rows_;
};

/// As EncodePlan::launch, for any form.
void launch_form(const EncodePlan::Form& form, Operation& op, const hal::EncodeArgs& args);

/// One callable from several, for std::visit.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace qferry::detail
