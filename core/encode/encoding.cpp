#include "qferry/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/text.hpp"
#include "core/encode/recipe.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

constexpr int max_reps = 10000;

void capitalise_word(std::string& word) {
  if (word.empty() || word.find_first_not_of("IXYZixyz") != std::string::npos) {
    throw InvalidArgument{concat("paulis are words of I, X, Y and Z, not '", word, "'")};
  }
  for (char& letter : word) letter = letter < 'a' ? letter : static_cast<char>(letter - 'a' + 'A');
}

void check_tuples(const QubitTuples& tuples, const std::vector<std::string>& words) {
  std::set<std::size_t> lengths;
  for (const std::vector<int>& tuple : tuples) {
    const auto refuse = [&](const auto&... why) {
      std::string listed;
      for (const int qubit : tuple) listed += concat(listed.empty() ? "" : ", ", qubit);
      throw InvalidArgument{concat("the qubits (", listed, ") ", why...)};
    };
    const std::set<int> distinct{tuple.begin(), tuple.end()};
    if (std::ranges::find(words, tuple.size(), &std::string::size) == words.end()) {
      refuse("suit none of the rotations ", comma_separated(words), ", which take one a letter");
    }
    if (distinct.size() != tuple.size()) refuse("name one qubit twice");
    if (*distinct.begin() < 0) refuse("are not all counted from 0");
    lengths.insert(tuple.size());
  }
  for (const std::string& word : words) {
    if (word.size() == 1 || tuples.empty() || lengths.contains(word.size())) continue;
    throw InvalidArgument{
        concat("entanglement has no tuple of ", word.size(), " qubits for the word ", word)};
  }
}

Recipe checked(Recipe recipe) {
  for (const auto& [name, value] :
       {std::pair{"pad_with", std::abs(recipe.pad_with)}, {"alpha", recipe.alpha}}) {
    if (!std::isfinite(value))
      throw InvalidArgument{concat(name, " is a finite number, not ", value)};
  }
  if (recipe.reps < 1 || recipe.reps > max_reps) {
    throw InvalidArgument{concat("reps is from 1 to ", max_reps, ", not ", recipe.reps)};
  }
  if (recipe.kind == EncodingKind::qiskit_pauli && recipe.paulis.empty()) {
    throw InvalidArgument{"paulis needs at least one word, such as ZZ"};
  }
  std::ranges::for_each(recipe.paulis, capitalise_word);
  if (const auto* tuples = std::get_if<QubitTuples>(&recipe.entanglement)) {
    check_tuples(*tuples, recipe.paulis);
  }
  return recipe;
}

Recipe pennylane_iqp_recipe(const PennyLaneIqp& options) {
  Recipe recipe{.kind = EncodingKind::pennylane_iqp, .reps = options.reps, .paulis = {"Z", "ZZ"}};
  if (!options.pairs) return recipe;
  auto& tuples = recipe.entanglement.emplace<QubitTuples>();
  for (const auto& [first, second] : *options.pairs) tuples.push_back({first, second});
  return recipe;
}

}  // namespace
}  // namespace detail

using detail::EncodingKind;
using detail::Recipe;

Encoding::Encoding(Recipe recipe)
    : state_{std::make_shared<const Recipe>(detail::checked(std::move(recipe)))} {}

Encoding::Encoding(const Amplitude& options)
    : Encoding{Recipe{.kind = EncodingKind::amplitude, .pad_with = options.pad_with}} {}
Encoding::Encoding(const Angle& /*options*/) : Encoding{Recipe{EncodingKind::angle}} {}
Encoding::Encoding(const Basis& options)
    : Encoding{Recipe{.kind = EncodingKind::basis, .bit_order = options.bit_order}} {}
Encoding::Encoding(const Phase& /*options*/) : Encoding{Recipe{EncodingKind::phase}} {}
Encoding::Encoding(const IqpZ& /*options*/) : Encoding{Recipe{EncodingKind::iqp_z}} {}
Encoding::Encoding(const Iqp& /*options*/) : Encoding{Recipe{EncodingKind::iqp}} {}
Encoding::Encoding(const PennyLaneAngle& options)
    : Encoding{Recipe{.kind = EncodingKind::pennylane_angle, .rotation = options.rotation}} {}
Encoding::Encoding(const PennyLaneIqp& options) : Encoding{detail::pennylane_iqp_recipe(options)} {}
Encoding::Encoding(const QiskitZ& options)
    : Encoding{
          Recipe{.kind = EncodingKind::qiskit_z, .reps = options.reps, .alpha = options.alpha}} {}
Encoding::Encoding(const QiskitZz& options)
    : Encoding{Recipe{.kind = EncodingKind::qiskit_zz,
                      .reps = options.reps,
                      .alpha = options.alpha,
                      .paulis = {"Z", "ZZ"},
                      .entanglement = options.entanglement}} {}
Encoding::Encoding(const QiskitPauli& options)
    : Encoding{Recipe{.kind = EncodingKind::qiskit_pauli,
                      .reps = options.reps,
                      .alpha = options.alpha,
                      .paulis = options.paulis,
                      .entanglement = options.entanglement}} {}

std::vector<std::string_view> Encoding::names() {
  return {detail::encoding_names.begin(), detail::encoding_names.end()};
}

std::string_view Encoding::name() const {
  return detail::encoding_names.at(static_cast<std::size_t>(state_->kind));
}

}  // namespace qferry
