#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace qferry::detail {

/// Without its identities.
struct PauliWord {
  /// From text such as "X1 Y2". Throws InvalidArgument.
  PauliWord(std::string_view text, int circuit_qubits);

  std::string letters;
  std::vector<int> qubits;
};

/// Throws InvalidArgument, about `user`, for a qubit that is absent or named twice.
void check_qubits(std::vector<int> qubits, int circuit_qubits, std::string_view user);

}  // namespace qferry::detail
