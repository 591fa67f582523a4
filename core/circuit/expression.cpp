#include "core/circuit/expression.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace detail {
namespace {

using hal::Opcode;

constexpr int max_expression_size = 100'000;

struct Operator {
  std::string_view name;
  Opcode op;
  double (*of_numbers)(double, double);
  /// How tightly it binds.
  int rank = 5;
};

constexpr std::array operators{
    Operator{"+", Opcode::add, [](double a, double b) { return a + b; }, 1},
    Operator{"-", Opcode::subtract, [](double a, double b) { return a - b; }, 1},
    Operator{"*", Opcode::multiply, [](double a, double b) { return a * b; }, 2},
    Operator{"/", Opcode::divide, [](double a, double b) { return a / b; }, 2},
    Operator{"-", Opcode::negate, [](double x, double) { return -x; }, 3},
    Operator{"**", Opcode::power, [](double a, double b) { return std::pow(a, b); }, 4},
    Operator{"sin", Opcode::sin, [](double x, double) { return std::sin(x); }},
    Operator{"cos", Opcode::cos, [](double x, double) { return std::cos(x); }},
    Operator{"tan", Opcode::tan, [](double x, double) { return std::tan(x); }},
    Operator{"arcsin", Opcode::arcsin, [](double x, double) { return std::asin(x); }},
    Operator{"arccos", Opcode::arccos, [](double x, double) { return std::acos(x); }},
    Operator{"arctan", Opcode::arctan, [](double x, double) { return std::atan(x); }},
    Operator{"exp", Opcode::exp, [](double x, double) { return std::exp(x); }},
    Operator{"log", Opcode::log, [](double x, double) { return std::log(x); }},
    Operator{"abs", Opcode::abs, [](double x, double) { return std::fabs(x); }}};

const Operator* find_operator(std::string_view name, bool takes_two) {
  const auto* found = std::ranges::find_if(operators, [&](const Operator& each) {
    return each.name == name && (each.op >= Opcode::add) == takes_two;
  });
  return found == operators.end() ? nullptr : found;
}

Expression combined(std::string_view name, const Expression& a, const Expression* b) {
  const Operator* known = find_operator(name, b != nullptr);
  if (known == nullptr) throw InvalidArgument{concat("an angle has no function '", name, "'")};
  const Node& left = node_of(a);
  const Node& right = node_of(b != nullptr ? *b : a);
  if (left.op == Opcode::number && right.op == Opcode::number) {
    // What came of an infinity stays bad, though 1 / infinity is finite.
    const bool is_good = left.has_finite_numbers && right.has_finite_numbers;
    return is_good ? known->of_numbers(left.number, right.number) : std::nan("");
  }
  if (left.owner != 0 && right.owner != 0 && left.owner != right.owner)
    throw InvalidArgument{"an angle cannot have the symbols of two circuits"};
  const Node node{.op = known->op,
                  .left = Internals::state(a),
                  .right = b != nullptr ? Internals::state(*b) : nullptr,
                  .size = 1 + left.size + (b != nullptr ? right.size : 0),
                  .depth = 1 + std::max(left.depth, right.depth),
                  .features = std::max(left.features, right.features),
                  .weights = std::max(left.weights, right.weights),
                  .has_finite_numbers = left.has_finite_numbers && right.has_finite_numbers,
                  .owner = std::max(left.owner, right.owner)};
  if (node.size > max_expression_size || node.depth > max_expression_depth) {
    throw InvalidArgument{concat("an angle has at most ", max_expression_size,
                                 " operations and operands, in at most ", max_expression_depth,
                                 " levels")};
  }
  return Internals::make<Expression>(node);
}

void write_number(double number, Spelling spelling, std::string& text) {
  std::array<char, 32> digits{};
  char* const last = digits.data() + digits.size();
  const auto end = spelling != Spelling::for_people
                       ? std::to_chars(digits.data(), last, number)
                       : std::to_chars(digits.data(), last, number, std::chars_format::general, 4);
  text.append(digits.data(), end.ptr);
}

/// In brackets if it binds less tightly than `rank`.
void write_node(const Node& node, int rank, Spelling spelling, std::string& text) {
  if (node.op == Opcode::feature || node.op == Opcode::weight) {
    const char* vector = node.op == Opcode::feature ? "x" : "w";
    const std::string column = std::to_string(node.column);
    text += spelling == Spelling::qasm ? '_' + (vector + ('_' + column)) + '_' : vector + column;
    return;
  }
  const auto* own = std::ranges::find(
      operators, node.op == Opcode::number ? Opcode::negate : node.op, &Operator::op);
  const bool needs_brackets =
      own->rank < rank && (node.op != Opcode::number || std::signbit(node.number));
  if (needs_brackets) text += '(';
  if (node.op == Opcode::number) {
    write_number(node.number, spelling, text);
  } else if (node.right == nullptr) {
    text += own->name;
    const bool is_call = node.op != Opcode::negate;
    write_node(*node.left, is_call ? 0 : own->rank + 1, spelling, text.append(is_call ? "(" : ""));
    text += is_call ? ")" : "";
  } else {
    write_node(*node.left, own->rank + (node.op == Opcode::power ? 1 : 0), spelling, text);
    const char* gap = own->rank == 1 ? " " : "";
    write_node(*node.right, own->rank + 1, spelling,
               text.append(gap).append(own->name).append(gap));
  }
  if (needs_brackets) text += ')';
}

}  // namespace

Expression symbol(Opcode kind, int column, std::uint64_t owner) {
  Node node{.op = kind, .column = column, .owner = owner};
  (kind == Opcode::feature ? node.features : node.weights) = column + 1;
  return Internals::make<Expression>(node);
}

std::string text_of(const Expression& expression, Spelling spelling) {
  std::string text;
  write_node(node_of(expression), 0, spelling, text);
  return text;
}

}  // namespace detail

Expression::Expression(const detail::Node& node)
    : state_{std::make_shared<const detail::Node>(node)} {}

Expression::Expression(double number)
    : Expression{detail::Node{.number = number, .has_finite_numbers = std::isfinite(number)}} {}

Expression Expression::apply(std::string_view function, const Expression& x) {
  return function == "sqrt" ? pow(x, 0.5) : detail::combined(function, x, nullptr);
}

Expression Expression::apply(std::string_view function, const Expression& a, const Expression& b) {
  return detail::combined(function, a, &b);
}

std::optional<double> Expression::number() const {
  return state_->op == hal::Opcode::number ? std::optional{state_->number} : std::nullopt;
}

std::string Expression::to_string() const {
  return detail::text_of(*this, detail::Spelling::for_people);
}

}  // namespace qferry
