// The four kinds of gate that all others are made of.
#pragma once

#include <complex>
#include <span>
#include <vector>

#include "core/hal/program.hpp"
#include "qferry/circuit.hpp"

namespace qferry::detail {

struct Primitive {
  enum class Kind : std::uint8_t {
    /// exp(-i angle P / 2) about the axis, on the target where all the qubits are 1.
    rotation,
    /// X on the target, where the qubits, of which there is at most one, are 1.
    flip,
    /// exp(-i angle P / 2), for P the word of Z on the qubits.
    parity,
    /// A factor of exp(-i angle / 2) where all the qubits are 1. With none, a global phase.
    phase
  };

  Kind kind;
  std::vector<int> qubits;
  int target = -1;
  Expression angle = 0;
  hal::Axis axis = hal::Axis::z;
};

/// Writes gates as primitives, all under the same controls.
class Lowering {
 public:
  Lowering(std::vector<Primitive>& out, std::vector<int> controls)
      : out_{out}, controls_{std::move(controls)} {}

  /// Under one more control.
  [[nodiscard]] Lowering where(int control) const;

  void rotate(hal::Axis axis, const Expression& angle, int target) const;
  /// RZ(last) RY(middle) RZ(first).
  void euler(const Expression& first, const Expression& middle, const Expression& last,
             int target) const;
  /// A factor of exp(i angle).
  void phase(const Expression& angle) const;
  void flip(int target) const;
  void exchange(int a, int b) const;
  void pauli_rotation(const Expression& angle, std::string_view word,
                      std::span<const int> qubits) const;
  void unitary(std::vector<std::complex<double>> matrix, std::span<const int> qubits) const;

 private:
  /// For a change of basis that is undone, and so needs no controls.
  [[nodiscard]] Lowering everywhere() const { return {out_, {}}; }

  std::vector<Primitive>& out_;
  std::vector<int> controls_;
};

}  // namespace qferry::detail
