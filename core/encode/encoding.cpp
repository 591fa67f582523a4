#include "qferry/encoding.hpp"

#include <algorithm>
#include <set>

#include "core/base/text.hpp"
#include "core/encode/table.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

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

void check_layers(PauliLayers& layers) {
  if (layers.words.empty()) throw InvalidArgument{"paulis needs at least one word, such as ZZ"};
  std::ranges::for_each(layers.words, capitalise_word);
  if (const auto* tuples = std::get_if<QubitTuples>(&layers.entanglement))
    check_tuples(*tuples, layers.words);
}

const EncodingEntry& entry_named(std::string_view name) {
  for (const EncodingEntry& entry : encoding_table()) {
    if (entry.info.name == name) return entry;
  }
  throw InvalidArgument{
      concat("unknown encoding '", name, "'; use one of: ", comma_separated(Encoding::names()))};
}

/// The choice of `encoding`'s `option` that an enumerator stands for.
template <class Choice>
OptionValue word_for(std::string_view encoding, std::string_view option, Choice choice) {
  const auto& options = entry_named(encoding).info.options;
  return std::string{std::ranges::find(options, option, &EncodingOption::name)
                         ->choices.at(static_cast<std::size_t>(choice))};
}

OptionValue value_of(const Entangling& entanglement) {
  if (const auto* tuples = std::get_if<QubitTuples>(&entanglement)) return *tuples;
  return word_for("qiskit-zz", "entanglement", std::get<Entanglement>(entanglement));
}

OptionValues values_of(const Basis& given) {
  if (!given.bit_order) return {};
  return {{"bit_order", word_for("basis", "bit_order", *given.bit_order)}};
}

OptionValues values_of(const PennyLaneIqp& given) {
  if (!given.pairs) return {{"reps", given.reps}};
  QubitTuples pairs;
  for (const auto& [first, second] : *given.pairs) pairs.push_back({first, second});
  return {{"reps", given.reps}, {"pairs", pairs}};
}

}  // namespace

void require_gradient(const Encoding& encoding) {
  const Recipe& recipe = recipe_of(encoding);
  if (recipe.takes_index() || recipe.is_product_of(hal::ProductKind::bit))
    throw InvalidArgument{"basis has no gradient, since its samples are whole numbers"};
}

}  // namespace detail

using detail::value_of;

Encoding::Encoding(std::string_view name, const OptionValues& options) {
  const detail::EncodingEntry& entry = detail::entry_named(name);
  detail::Recipe recipe = entry.recipe({entry.info, options});
  recipe.name = entry.info.name;
  if (auto* layers = std::get_if<detail::PauliLayers>(&recipe.family))
    detail::check_layers(*layers);
  state_ = std::make_shared<const detail::Recipe>(std::move(recipe));
}

Encoding::Encoding(const Amplitude& options)
    : Encoding{"amplitude", {{"pad_with", options.pad_with}}} {}
Encoding::Encoding(const Angle& /*options*/) : Encoding{"angle", {}} {}
Encoding::Encoding(const Basis& options) : Encoding{"basis", detail::values_of(options)} {}
Encoding::Encoding(const Phase& /*options*/) : Encoding{"phase", {}} {}
Encoding::Encoding(const IqpZ& /*options*/) : Encoding{"iqp-z", {}} {}
Encoding::Encoding(const Iqp& /*options*/) : Encoding{"iqp", {}} {}
Encoding::Encoding(const PennyLaneAngle& options)
    : Encoding{"pennylane-angle",
               {{"rotation", detail::word_for("pennylane-angle", "rotation", options.rotation)}}} {}
Encoding::Encoding(const PennyLaneIqp& options)
    : Encoding{"pennylane-iqp", detail::values_of(options)} {}
Encoding::Encoding(const QiskitZ& options)
    : Encoding{"qiskit-z", {{"reps", options.reps}, {"alpha", options.alpha}}} {}
Encoding::Encoding(const QiskitZz& options)
    : Encoding{"qiskit-zz",
               {{"reps", options.reps},
                {"entanglement", value_of(options.entanglement)},
                {"alpha", options.alpha}}} {}
Encoding::Encoding(const QiskitPauli& options)
    : Encoding{"qiskit-pauli",
               {{"paulis", options.paulis},
                {"reps", options.reps},
                {"entanglement", value_of(options.entanglement)},
                {"alpha", options.alpha}}} {}

Encoding Encoding::make(std::string_view name, const OptionValues& options) {
  return {name, options};
}

Encoding Encoding::named(std::string_view name, const std::map<std::string, std::string>& options) {
  return make(name, {options.begin(), options.end()});
}

std::vector<EncodingInfo> Encoding::table() {
  std::vector<EncodingInfo> all;
  for (const detail::EncodingEntry& entry : detail::encoding_table()) all.push_back(entry.info);
  return all;
}

std::vector<std::string_view> Encoding::names() {
  std::vector<std::string_view> all;
  for (const detail::EncodingEntry& entry : detail::encoding_table())
    all.push_back(entry.info.name);
  return all;
}

std::string_view Encoding::name() const { return state_->name; }
bool Encoding::is_circuit() const { return state_->circuit.has_value(); }
bool Encoding::takes_index() const { return state_->takes_index(); }

}  // namespace qferry
