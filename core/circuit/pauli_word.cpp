#include "core/circuit/pauli_word.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

PauliWord::PauliWord(std::string_view text, int circuit_qubits) {
  const std::string quoted = concat('\'', text.substr(0, 60), '\'');
  std::vector<int> named;
  for (std::size_t at = 0; text != "I" && (at = text.find_first_not_of(' ', at)) < text.size();) {
    const char letter = text[at++];
    const std::size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
    const auto qubit = parse_whole<int>(text.substr(at, end - at));
    if (!qubit || std::string_view{"IXYZ"}.find(letter) == std::string_view::npos) {
      throw InvalidArgument{
          concat(quoted, " is no Pauli word; give each letter with its qubit, as in 'X1 Z2'")};
    }
    at = end;
    named.push_back(*qubit);
    if (letter == 'I') continue;
    letters += letter;
    qubits.push_back(*qubit);
  }
  check_qubits(named, circuit_qubits, quoted);
}

void check_qubits(std::vector<int> qubits, int circuit_qubits, std::string_view user) {
  std::ranges::sort(qubits);
  for (const int qubit : qubits) {
    if (qubit >= 0 && qubit < circuit_qubits) continue;
    throw InvalidArgument{
        concat(user, " names qubit ", qubit, ", but the qubits are 0 to ", circuit_qubits - 1)};
  }
  if (const auto twice = std::ranges::adjacent_find(qubits); twice != qubits.end())
    throw InvalidArgument{concat(user, " names qubit ", *twice, " twice")};
}

}  // namespace qferry::detail
