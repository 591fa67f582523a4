// Encodings from text, which is how the command line and Python name them.
#include <algorithm>

#include "core/base/text.hpp"
#include "core/encode/recipe.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

using Words = std::initializer_list<std::string_view>;

/// Leaves out empty ones.
std::vector<std::string> pieces_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

/// Whether brackets of either kind make one list of lists, with all else inside the inner ones.
bool is_list_of_lists(std::string_view text) {
  int depth = 0;
  int lists = 0;
  for (const char letter : text) {
    if (letter == '[' || letter == '(') {
      if (++depth == 1) ++lists;
    } else if (letter == ']' || letter == ')') {
      --depth;
    } else if (letter != ' ' && letter != ',' && depth != 2) {
      return false;
    }
    if (depth < 0 || depth > 2) return false;
  }
  return depth == 0 && lists == 1;
}

/// "0-1,1-2", or "[(0, 1), (1, 2)]".
std::optional<QubitTuples> parse_tuples(std::string_view text) {
  const bool has_brackets = is_list_of_lists(text);
  QubitTuples tuples;
  for (const std::string& piece : pieces_of(text, has_brackets ? "[]()" : ", ")) {
    if (!has_brackets && concat('-', piece, '-').find("--") != std::string::npos)
      return std::nullopt;
    std::vector<int> tuple;
    for (const std::string& number : pieces_of(piece, has_brackets ? ", " : "-")) {
      const auto qubit = parse_whole<int>(number);
      if (!qubit) return std::nullopt;
      tuple.push_back(*qubit);
    }
    if (!tuple.empty()) tuples.push_back(std::move(tuple));
  }
  return tuples.empty() && !has_brackets ? std::nullopt : std::optional{tuples};
}

/// As Python writes one: "0.5", "2j" or "(1-2j)".
std::optional<std::complex<double>> parse_complex(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (!text.ends_with('j')) return parse_whole<double>(text);
  text.remove_suffix(1);
  double first = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), first);
  text.remove_prefix(end - text.data());
  if (error != std::errc{}) return std::nullopt;
  if (text.empty()) return std::complex<double>{0, first};
  const auto second = parse_whole<double>(text.substr(1));
  if (!second || text.find_first_of("+-") != 0) return std::nullopt;
  return std::complex<double>{first, text.front() == '-' ? -*second : *second};
}

/// Each call sets one option, if it was given, and notes its name as valid.
class OptionReader {
 public:
  explicit OptionReader(const std::map<std::string, std::string>& given) : given_{given} {}

  template <class Number>
  void number(const char* name, Number& target) {
    read(name, target, parse_whole<Number>,
         std::is_integral_v<Number> ? "a whole number" : "a real number");
  }

  void complex_number(const char* name, std::complex<double>& target) {
    read(name, target, parse_complex, "a number such as 0.5 or 1-2j");
  }

  template <class Choice, class Target>
  void choice(const char* name, Target& target, Words words) {
    read(
        name, target, [&](std::string_view text) { return chosen<Choice>(text, words); },
        "one of: ", words);
  }

  void paulis(std::vector<std::string>& target) {
    if (const std::string* text = find("paulis")) target = pieces_of(*text, "[]()'\", ");
  }

  void entanglement(std::variant<Entanglement, QubitTuples>& target) {
    const Words words{"full", "linear", "reverse_linear", "pairwise", "circular"};
    const auto parse =
        [&](std::string_view text) -> std::optional<std::variant<Entanglement, QubitTuples>> {
      if (const auto pattern = chosen<Entanglement>(text, words)) return *pattern;
      return parse_tuples(text);
    };
    read("entanglement", target, parse,
         "tuples of qubits such as [(0, 1), (1, 2)], or one of: ", words);
  }

  void pairs(std::optional<std::vector<std::pair<int, int>>>& target) {
    const auto parse =
        [](std::string_view text) -> std::optional<std::vector<std::pair<int, int>>> {
      const auto tuples = parse_tuples(text);
      if (!tuples) return std::nullopt;
      std::vector<std::pair<int, int>> pairs;
      for (const std::vector<int>& tuple : *tuples) {
        if (tuple.size() != 2) return std::nullopt;
        pairs.emplace_back(tuple[0], tuple[1]);
      }
      return pairs;
    };
    read("pairs", target, parse, "pairs of qubits such as [(0, 1), (1, 2)]");
  }

  void refuse_others(std::string_view encoding) const {
    for (const auto& [name, text] : given_) {
      if (std::ranges::find(valid_, name) != valid_.end()) continue;
      throw InvalidArgument{concat("unknown option '", name, "'; ", encoding, " takes",
                                   valid_.empty() ? " none" : ": ", comma_separated(valid_))};
    }
  }

 private:
  template <class Choice>
  static std::optional<Choice> chosen(std::string_view text, Words words) {
    const auto same_letter = [](char first, char second) {
      return (first | 0x20) == (second | 0x20);
    };
    const auto* found = std::ranges::find_if(
        words, [&](std::string_view word) { return std::ranges::equal(word, text, same_letter); });
    if (found == words.end()) return std::nullopt;
    return static_cast<Choice>(found - words.begin());
  }

  const std::string* find(const char* name) {
    if (given_.empty()) return nullptr;
    valid_.emplace_back(name);
    const auto found = given_.find(name);
    return found == given_.end() ? nullptr : &found->second;
  }

  template <class Target, class Parse>
  void read(const char* name, Target& target, Parse parse, const char* wanted, Words words = {}) {
    const std::string* text = find(name);
    if (text == nullptr) return;
    const auto value = parse(*text);
    if (!value) {
      throw InvalidArgument{
          concat(name, " cannot be '", *text, "'; use ", wanted, comma_separated(words))};
    }
    target = *value;  // NOLINT(bugprone-optional-value-conversion): not every target is optional
  }

  const std::map<std::string, std::string>& given_;
  std::vector<std::string_view> valid_;
};

template <class Options>
Encoding read_encoding(std::string_view name, const std::map<std::string, std::string>& given) {
  OptionReader reader{given};
  Options options;
  if constexpr (requires { options.pad_with; }) reader.complex_number("pad_with", options.pad_with);
  if constexpr (requires { options.bit_order; }) {
    reader.choice<BitOrder>("bit_order", options.bit_order, {"little", "big"});
  }
  if constexpr (requires { options.rotation; }) {
    reader.choice<Rotation>("rotation", options.rotation, {"X", "Y", "Z"});
  }
  if constexpr (requires { options.paulis; }) reader.paulis(options.paulis);
  if constexpr (requires { options.reps; }) reader.number("reps", options.reps);
  if constexpr (requires { options.pairs; }) reader.pairs(options.pairs);
  if constexpr (requires { options.entanglement; }) reader.entanglement(options.entanglement);
  if constexpr (requires { options.alpha; }) reader.number("alpha", options.alpha);
  reader.refuse_others(name);
  return options;
}

constexpr std::array readers_in_order_of_names{
    read_encoding<Amplitude>,      read_encoding<Angle>,        read_encoding<Basis>,
    read_encoding<Phase>,          read_encoding<IqpZ>,         read_encoding<Iqp>,
    read_encoding<PennyLaneAngle>, read_encoding<PennyLaneIqp>, read_encoding<QiskitZ>,
    read_encoding<QiskitZz>,       read_encoding<QiskitPauli>};
static_assert(readers_in_order_of_names.size() == encoding_names.size());

}  // namespace
}  // namespace detail

Encoding Encoding::named(std::string_view name, const std::map<std::string, std::string>& options) {
  const auto* found = std::ranges::find(detail::encoding_names, name);
  if (found == detail::encoding_names.end()) {
    throw InvalidArgument{detail::concat("unknown encoding '", name,
                                         "'; use one of: ", detail::comma_separated(names()))};
  }
  return detail::readers_in_order_of_names.at(found - detail::encoding_names.begin())(name,
                                                                                      options);
}

}  // namespace qferry
