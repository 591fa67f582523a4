#include "core/formats/qasm/inputs.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/circuit/expression.hpp"
#include "qferry/circuit.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

struct Input {
  std::string_view name;
  /// Set for an array.
  std::optional<int> size;
};

Input read_input(QasmLexer& lexer) {
  const bool is_array = lexer.accept("array");
  if (is_array) lexer.expect("[");
  if (!lexer.accept("float") && !lexer.accept("angle")) lexer.refuse_token("float or angle");
  if (lexer.accept("[")) {
    lexer.take();
    lexer.expect("]");
  }
  std::optional<int> size;
  if (is_array) {
    lexer.expect(",");
    size = parse_whole<int>(lexer.peek());
    if (!size) lexer.refuse_token("the array's length, in digits");
    lexer.take();
    lexer.expect("]");
  }
  const std::string_view name = lexer.take_name();
  lexer.expect(";");
  return {name, size};
}

/// Of x3, x_3 or Qiskit's _x_3_, for the stem x. The stem alone comes before them all.
std::optional<std::int64_t> number_after(std::string_view stem, std::string_view name) {
  if (name == stem) return -1;
  if (name.size() > 2 && name.starts_with('_') && name.ends_with('_'))
    name = name.substr(1, name.size() - 2);
  if (stem.empty() || !name.starts_with(stem)) return std::nullopt;
  name.remove_prefix(stem.size());
  return parse_whole<std::int64_t>(name.substr(name.starts_with('_') ? 1 : 0));
}

}  // namespace

QasmInputs::QasmInputs(QasmLexer& lexer, std::string_view features_name, QasmScope& scope) {
  const auto declare = [&](const Input& input, hal::Opcode kind, int& count) {
    if (input.size.value_or(1) > Circuit::max_symbols - count) {
      throw InvalidArgument{
          concat("a circuit has at most ", Circuit::max_symbols, " features and as many weights")};
    }
    if (!input.size) return scope.declare(input.name, symbol(kind, count++));
    std::vector<Expression> symbols;
    symbols.reserve(*input.size);
    for (int i = 0; i < *input.size; ++i) symbols.push_back(symbol(kind, count++));
    scope.declare(input.name, std::move(symbols));
  };

  std::map<std::int64_t, Input> numbered;
  for (bool starts_statement = true; !lexer.peek().empty();) {
    const std::string_view token = lexer.take();
    if (!starts_statement || token != "input") {
      starts_statement = token == ";" || token == "}";
      continue;
    }
    const Input input = read_input(lexer);
    const auto number = number_after(features_name, input.name);
    if (!number) {
      declare(input, hal::Opcode::weight, weights);
    } else if (const auto [other, is_new] = numbered.emplace(*number, input); !is_new) {
      throw InvalidArgument{concat("the features ", quoted_token(other->second.name), " and ",
                                   quoted_token(input.name), " have the same number")};
    }
  }
  for (const auto& [number, input] : numbered) {
    // Qiskit leaves out the elements of a vector that no gate uses, but they keep their columns.
    if (input.name.starts_with('_') && input.name != features_name)
      features = static_cast<int>(std::clamp<std::int64_t>(number, features, Circuit::max_symbols));
    declare(input, hal::Opcode::feature, features);
  }
}

}  // namespace qferry::detail
