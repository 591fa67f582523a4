// What lies behind an Encoding.
#pragma once

#include <array>

#include "core/runtime/internals.hpp"
#include "qferry/encoding.hpp"

namespace qferry::detail {

enum class EncodingKind : std::uint8_t {
  amplitude,
  angle,
  basis,
  phase,
  iqp_z,
  iqp,
  pennylane_angle,
  pennylane_iqp,
  qiskit_z,
  qiskit_zz,
  qiskit_pauli
};

/// In the order of the kinds.
inline constexpr std::array<std::string_view, 11> encoding_names{
    "amplitude",       "angle",         "basis",    "phase",     "iqp-z",       "iqp",
    "pennylane-angle", "pennylane-iqp", "qiskit-z", "qiskit-zz", "qiskit-pauli"};

/// Checked options. Each kind reads only its own.
struct Recipe {
  EncodingKind kind;
  std::complex<double> pad_with = 0;
  std::optional<BitOrder> bit_order = std::nullopt;
  Rotation rotation = Rotation::x;
  int reps = 1;
  double alpha = 1;
  /// In capitals. Empty unless the encoding is a circuit of Pauli rotations.
  std::vector<std::string> paulis = {};
  std::variant<Entanglement, QubitTuples> entanglement = Entanglement::full;

  [[nodiscard]] bool takes_index() const { return kind == EncodingKind::basis && !bit_order; }
  [[nodiscard]] bool takes_short_rows() const { return kind == EncodingKind::pennylane_angle; }
  [[nodiscard]] bool has_gradient() const { return kind != EncodingKind::basis; }
  [[nodiscard]] bool is_product() const {
    return kind != EncodingKind::amplitude && kind != EncodingKind::iqp && paulis.empty();
  }
  [[nodiscard]] bool first_qubit_is_top() const {
    return kind == EncodingKind::pennylane_angle || kind == EncodingKind::pennylane_iqp ||
           bit_order == BitOrder::big;
  }
};

inline const Recipe& recipe_of(const Encoding& encoding) { return *Internals::state(encoding); }

}  // namespace qferry::detail
