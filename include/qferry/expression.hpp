#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "qferry/api.hpp"

namespace qferry {

namespace detail {
struct Internals;
struct Node;
}  // namespace detail

/// An angle: a number, or a formula in the symbols that Circuit::features and weights give.
/// Building one throws InvalidArgument past 2,000 levels or 100,000 operations and operands.
class QFERRY_API Expression {
 public:
  Expression(double number);

  /// By name: "-", "sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "sqrt" or
  /// "abs".
  [[nodiscard]] static Expression apply(std::string_view function, const Expression& x);
  /// "+", "-", "*", "/" or "**".
  [[nodiscard]] static Expression apply(std::string_view function, const Expression& a,
                                        const Expression& b);

  /// Unset if it holds a symbol.
  [[nodiscard]] std::optional<double> number() const;
  /// For people to read, such as "x0*w1 + 0.5".
  [[nodiscard]] std::string to_string() const;

  // Friends, so that they do not hide the functions of numbers.
  using Operand = const Expression&;
  friend Expression operator+(Operand a, Operand b) { return apply("+", a, b); }
  friend Expression operator-(Operand a, Operand b) { return apply("-", a, b); }
  friend Expression operator*(Operand a, Operand b) { return apply("*", a, b); }
  friend Expression operator/(Operand a, Operand b) { return apply("/", a, b); }
  friend Expression pow(Operand a, Operand b) { return apply("**", a, b); }
  friend Expression operator-(Operand x) { return apply("-", x); }
  friend Expression sin(Operand x) { return apply("sin", x); }
  friend Expression cos(Operand x) { return apply("cos", x); }
  friend Expression tan(Operand x) { return apply("tan", x); }
  friend Expression asin(Operand x) { return apply("arcsin", x); }
  friend Expression acos(Operand x) { return apply("arccos", x); }
  friend Expression atan(Operand x) { return apply("arctan", x); }
  friend Expression exp(Operand x) { return apply("exp", x); }
  friend Expression log(Operand x) { return apply("log", x); }
  friend Expression sqrt(Operand x) { return apply("sqrt", x); }
  friend Expression abs(Operand x) { return apply("abs", x); }

 private:
  friend detail::Internals;
  explicit Expression(const detail::Node& node);

  std::shared_ptr<const detail::Node> state_;
};

}  // namespace qferry
