#include "core/encode/rotations.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

constexpr std::size_t max_rotations = std::size_t{1} << 20;

/// In lexicographic order.
template <class Use>
void for_each_combination(int qubits, int size, Use use) {
  std::vector<int> tuple(size);
  std::iota(tuple.begin(), tuple.end(), 0);
  while (true) {
    use(tuple);
    int moved = size - 1;
    while (moved >= 0 && tuple[moved] == qubits - size + moved) --moved;
    if (moved < 0) return;
    std::iota(tuple.begin() + moved, tuple.end(), tuple[moved] + 1);
  }
}

template <class Use>
void for_each_in_pattern(Entanglement pattern, int qubits, int size, int rep, Use use) {
  if (size > qubits) return;
  if (size == 1 || pattern == Entanglement::full) return for_each_combination(qubits, size, use);
  std::vector<int> tuple(size);
  const auto use_run = [&](int first) {
    for (int k = 0; k < size; ++k) tuple[k] = (first + k) % qubits;
    use(tuple);
  };
  const int runs = qubits - size + 1;
  if (pattern == Entanglement::sca) {
    // The circular pattern, which starts a place earlier in each repeat and is mirrored in odd
    // ones.
    const int count = size < qubits ? qubits : 1;
    for (int i = 0; i < count; ++i) {
      const int first = (runs + i + count - rep % count) % count;
      for (int k = 0; k < size; ++k) tuple[rep % 2 == 0 ? k : size - 1 - k] = (first + k) % qubits;
      use(tuple);
    }
    return;
  }
  if (pattern == Entanglement::circular && size < qubits) {
    for (int first = runs; first < qubits; ++first) use_run(first);
  }
  const int step = pattern == Entanglement::pairwise ? 2 : 1;
  for (int start = 0; start < step; ++start) {
    for (int i = start; i < runs; i += step) {
      use_run(pattern == Entanglement::reverse_linear ? runs - 1 - i : i);
    }
  }
}

template <class Use>
void for_each_tuple(const PauliLayers& layers, int qubits, std::size_t size, int rep, Use use) {
  const auto* tuples = std::get_if<QubitTuples>(&layers.entanglement);
  if (tuples == nullptr) {
    return for_each_in_pattern(std::get<Entanglement>(layers.entanglement), qubits,
                               static_cast<int>(size), rep, use);
  }
  bool is_listed = false;
  for (const std::vector<int>& tuple : *tuples) {
    if (tuple.size() != size) continue;
    use(tuple);
    is_listed = true;
  }
  if (size == 1 && !is_listed) for_each_combination(qubits, 1, use);
}

}  // namespace

void check_tuples_fit(const PauliLayers& layers, int qubits) {
  const auto* tuples = std::get_if<QubitTuples>(&layers.entanglement);
  if (tuples == nullptr) return;
  for (const std::vector<int>& tuple : *tuples) {
    const int highest = std::ranges::max(tuple);
    if (highest < qubits) continue;
    throw InvalidArgument{concat(layers.tuples_option, " names qubit ", highest, ", but a row of ",
                                 counted(qubits, "value"), " gives qubits 0 to ", qubits - 1)};
  }
}

std::vector<PauliRotation> rotations_of(const PauliLayers& layers, BitOrder order, int qubits,
                                        int rep) {
  std::vector<PauliRotation> rotations;
  rotations.reserve(qubits * (qubits + 1) / 2);  // for a layer of Z and ZZ, in one step
  for (const std::string& word : layers.words) {
    for_each_tuple(layers, qubits, word.size(), rep, [&](std::span<const int> tuple) {
      if (rotations.size() == max_rotations) {
        throw InvalidArgument{concat("the word ", word, " on ", counted(qubits, "qubit"),
                                     " makes more than ", max_rotations,
                                     " rotations; choose a sparser entanglement")};
      }
      PauliRotation& rotation = rotations.emplace_back();
      auto letter = word.rbegin();
      for (const int qubit : tuple) {
        const auto bit = hal::QubitMask{1} << (order == BitOrder::big ? qubits - 1 - qubit : qubit);
        rotation.sources |= bit;
        if (*letter == 'X' || *letter == 'Y') rotation.flips |= bit;
        if (*letter == 'Z' || *letter == 'Y') rotation.signs |= bit;
        ++letter;
      }
    });
  }
  return rotations;
}

}  // namespace qferry::detail
