#include "core/encode/options.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

using Words = std::vector<std::string>;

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

/// Its position among the choices, in any letter case.
std::optional<std::int64_t> parse_choice(const EncodingOption& option, std::string_view text) {
  const auto same_letter = [](char first, char second) {
    return (first | 0x20) == (second | 0x20);
  };
  const auto found = std::ranges::find_if(option.choices, [&](std::string_view word) {
    return std::ranges::equal(word, text, same_letter);
  });
  if (found == option.choices.end()) return std::nullopt;
  return found - option.choices.begin();
}

std::optional<OptionValue> parse_option(const EncodingOption& option, std::string_view text) {
  if (const auto position = parse_choice(option, text)) return *position;
  switch (option.type) {
    case OptionType::integer: return parse_whole<std::int64_t>(text);
    case OptionType::real: return parse_whole<double>(text);
    case OptionType::complex: return parse_complex(text);
    case OptionType::words: return pieces_of(text, "[]()'\", ");
    case OptionType::tuples: return parse_tuples(text);
    case OptionType::choice: break;
  }
  return std::nullopt;
}

/// Unset if it is not of the option's type, nor of a narrower one.
std::optional<OptionValue> as_declared(const EncodingOption& option, OptionValue value) {
  if (const auto* text = std::get_if<std::string>(&value)) return parse_option(option, *text);
  const auto keep_if = [&]<class Value>(const Value& /*example*/) {
    return std::holds_alternative<Value>(value) ? std::optional{value} : std::nullopt;
  };
  if (option.type == OptionType::integer) return keep_if(std::int64_t{});
  if (option.type == OptionType::words) return keep_if(Words{});
  if (option.type == OptionType::tuples)
    return value == OptionValue{Words{}} ? QubitTuples{} : keep_if(QubitTuples{});
  if (option.type == OptionType::choice) return std::nullopt;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) value = static_cast<double>(*whole);
  if (option.type == OptionType::real) return keep_if(0.0);
  if (const auto* real = std::get_if<double>(&value)) value = std::complex<double>{*real};
  return keep_if(std::complex<double>{});
}

std::string wanted_for(const EncodingOption& option) {
  std::string choices = "one of: " + comma_separated(option.choices);
  switch (option.type) {
    case OptionType::integer: return "a whole number";
    case OptionType::real: return "a real number";
    case OptionType::complex: return "a number such as 0.5 or 1-2j";
    case OptionType::words: return "a list of words";
    case OptionType::choice: return choices;
    case OptionType::tuples: break;
  }
  return option.choices.empty() ? "pairs of qubits such as [(0, 1), (1, 2)]"
                                : "tuples of qubits such as [(0, 1), (1, 2)], or " + choices;
}

void require_finite(std::string_view name, const OptionValue& value) {
  const auto* complex = std::get_if<std::complex<double>>(&value);
  const auto* real = std::get_if<double>(&value);
  const double size = complex != nullptr ? std::abs(*complex) : real != nullptr ? *real : 0;
  if (!std::isfinite(size)) throw InvalidArgument{concat(name, " is a finite number, not ", size)};
}

}  // namespace

Options::Options(const EncodingInfo& encoding, const OptionValues& given) {
  std::vector<std::string_view> valid;
  for (const EncodingOption& option : encoding.options) {
    valid.push_back(option.name);
    const auto found = given.find(std::string{option.name});
    if (found == given.end() && !option.default_value) continue;
    const OptionValue& value = found != given.end() ? found->second : *option.default_value;
    std::optional<OptionValue> typed = as_declared(option, value);
    if (!typed) {
      throw InvalidArgument{
          concat(option.name, " cannot be '", to_string(value), "'; use ", wanted_for(option))};
    }
    require_finite(option.name, *typed);
    values_.emplace_back(option.name, *std::move(typed));
  }
  for (const auto& [name, value] : given) {
    if (std::ranges::find(valid, name) != valid.end()) continue;
    throw InvalidArgument{concat("unknown option '", name, "'; ", encoding.name, " takes",
                                 valid.empty() ? " none" : ": ", comma_separated(valid))};
  }
}

const OptionValue* Options::find(std::string_view name) const {
  const auto found =
      std::ranges::find(values_, name, [](const auto& entry) { return entry.first; });
  return found == values_.end() ? nullptr : &found->second;
}

const OptionValue& Options::at(std::string_view name) const {
  if (const OptionValue* value = find(name)) return *value;
  throw Error{concat("the encoding reads an option ", name, " that has no value")};
}

Entangling Options::tuples(std::string_view name) const {
  if (const auto* listed = std::get_if<QubitTuples>(&at(name))) return *listed;
  return choice<Entanglement>(name);
}

}  // namespace detail

std::string to_string(const OptionValue& value) {
  using detail::concat;
  const auto join = [](const auto& items, char between, const auto& text_of) {
    std::string text;
    for (const auto& item : items) text += concat(between, text_of(item));
    return text.erase(0, 1);
  };
  const auto write = [&]<class Value>(const Value& typed) -> std::string {
    if constexpr (std::is_same_v<Value, QubitTuples>) {
      return join(typed, ',', [&](const auto& tuple) { return join(tuple, '-', std::identity{}); });
    } else if constexpr (std::is_same_v<Value, detail::Words>) {
      return join(typed, ',', std::identity{});
    } else if constexpr (std::is_same_v<Value, std::complex<double>>) {
      return concat(typed.real(), std::showpos, typed.imag(), 'j');
    } else if constexpr (std::is_same_v<Value, double>) {
      return concat(typed, typed == std::floor(typed) && std::abs(typed) < 1e6 ? ".0" : "");
    } else {
      return concat(typed);
    }
  };
  return std::visit(write, value);
}

}  // namespace qferry
