#include "core/formats/qasm/values.hpp"

#include <cmath>
#include <numbers>

#include "core/base/text.hpp"
#include "core/circuit/expression.hpp"
#include "qferry/circuit.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

/// An operator and its brackets each take one.
constexpr int max_nesting = 2 * max_expression_depth + 10;
constexpr int sign_rank = 3;
constexpr int power_rank = 4;

int rank_of(std::string_view sign) {
  if (sign == "+" || sign == "-") return 1;
  if (sign == "*" || sign == "/" || sign == "%") return 2;
  return sign == "**" ? power_rank : 0;
}

/// Languages differ on its sign, so none is negative.
Expression remainder_of(const Expression& a, const Expression& b) {
  if (!(a.number() >= 0 && b.number() > 0))
    throw InvalidArgument{"% takes fixed numbers, from 0 up on its left and above 0 on its right"};
  return std::fmod(*a.number(), *b.number());
}

std::string_view our_function(std::string_view name) {
  if (name == "ln") return "log";
  if (name == "asin") return "arcsin";
  if (name == "acos") return "arccos";
  return name == "atan" ? "arctan" : name;
}

}  // namespace

const QasmValue* QasmScope::find(std::string_view name) const {
  if (const auto own = names.find(name); own != names.end()) return &own->second;
  return outer != nullptr ? outer->find(name) : nullptr;
}

void QasmScope::declare(std::string_view name, QasmValue value) {
  if (!names.emplace(name, std::move(value)).second)
    throw InvalidArgument{concat(quoted_token(name), " is declared twice")};
}

QasmEvaluator::QasmEvaluator(std::size_t text_bytes) : steps_left_{20'000'000 + 4 * text_bytes} {}

void QasmEvaluator::spend(std::size_t steps) {
  if (steps > steps_left_)
    throw InvalidArgument{"the loops and nested gates take too many steps to unfold"};
  steps_left_ -= steps;
}

Expression QasmEvaluator::expression(QasmLexer& lexer, const QasmScope& scope, int rank) {
  if (++depth_ > max_nesting) throw InvalidArgument{"an expression is nested too deeply"};
  Expression left = primary(lexer, scope);
  while (true) {
    const std::string_view sign = is_version_2 && lexer.peek() == "^" ? "**" : lexer.peek();
    const int own = rank_of(sign);
    if (own <= rank) break;
    lexer.take();
    const Expression right = expression(lexer, scope, std::min(own, sign_rank));
    left = sign == "%" ? remainder_of(left, right) : Expression::apply(sign, left, right);
  }
  --depth_;
  return left;
}

Expression QasmEvaluator::primary(QasmLexer& lexer, const QasmScope& scope) {
  if (lexer.accept("-")) return -expression(lexer, scope, sign_rank);
  if (lexer.accept("+")) return expression(lexer, scope, sign_rank);
  if (!lexer.accept("(")) return named_value(lexer, scope);
  Expression inner = expression(lexer, scope);
  lexer.expect(")");
  return inner;
}

Expression QasmEvaluator::named_value(QasmLexer& lexer, const QasmScope& scope) {
  if (lexer.is_at_number()) {
    const auto number = parse_whole<double>(lexer.peek());
    if (!number) lexer.refuse_token("a finite decimal number");
    lexer.take();
    return *number;
  }
  if (!lexer.is_at_name()) lexer.refuse_token("a number or a name");
  const std::string_view name = lexer.take();
  if (lexer.accept("(")) {
    const Expression x = expression(lexer, scope);
    const bool is_power = name == "pow" && lexer.accept(",");
    Expression result =
        is_power ? pow(x, expression(lexer, scope)) : Expression::apply(our_function(name), x);
    lexer.expect(")");
    return result;
  }
  const QasmValue* value = scope.find(name);
  if (const auto* one = std::get_if<Expression>(value)) return *one;
  if (const auto* several = std::get_if<std::vector<Expression>>(value))
    return (*several)[index(lexer, scope, name, static_cast<int>(several->size()))];
  if (name == "pi" || name == "π") return std::numbers::pi;
  if (name == "tau" || name == "τ") return 2 * std::numbers::pi;
  if (name == "euler" || name == "ℇ") return std::numbers::e;
  throw InvalidArgument{concat(quoted_token(name), " is no declared number or input")};
}

int QasmEvaluator::whole_number(QasmLexer& lexer, const QasmScope& scope) {
  const Expression given = expression(lexer, scope);
  const double number = given.number().value_or(0.5);
  if (number == std::floor(number) && std::abs(number) <= 1e9) return static_cast<int>(number);
  throw InvalidArgument{concat("expected a fixed whole number of up to 9 digits, but found ",
                               quoted_token(given.to_string()))};
}

int QasmEvaluator::index(QasmLexer& lexer, const QasmScope& scope, std::string_view name,
                         int size) {
  lexer.expect("[");
  const int given = whole_number(lexer, scope);
  lexer.expect("]");
  if (given >= -size && given < size) return given < 0 ? given + size : given;
  throw InvalidArgument{concat(quoted_token(name), " has no element ", given, "; it has ", size)};
}

QasmQubits QasmEvaluator::operand(QasmLexer& lexer, const QasmScope& scope) {
  const std::string_view name = lexer.take_name();
  const int physical = name.starts_with('$') ? parse_whole<int>(name.substr(1)).value_or(-1) : -1;
  if (physical >= 0 && physical < Circuit::max_qubits) {
    physical_qubits = std::max(physical_qubits, physical + 1);
    return {physical, 1, false};
  }
  const auto* qubits = std::get_if<QasmQubits>(scope.find(name));
  if (qubits == nullptr) throw InvalidArgument{concat(quoted_token(name), " is no declared qubit")};
  if (lexer.peek() != "[") return *qubits;
  return {qubits->first + index(lexer, scope, name, qubits->count), 1, false};
}

}  // namespace qferry::detail
