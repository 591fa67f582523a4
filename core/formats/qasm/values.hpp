// Names, and the expressions and operands that are made of them.
#pragma once

#include <cstdint>
#include <map>
#include <variant>
#include <vector>

#include "core/formats/qasm/lexer.hpp"
#include "qferry/expression.hpp"

namespace qferry::detail {

/// Qubits with consecutive numbers. One that is no register is repeated beside a register's.
struct QasmQubits {
  int first;
  int count;
  bool is_register;
};
struct QasmBits {};
using QasmValue = std::variant<Expression, std::vector<Expression>, QasmQubits, QasmBits>;

struct QasmScope {
  /// Null if it is unknown.
  [[nodiscard]] const QasmValue* find(std::string_view name) const;
  /// Throws InvalidArgument if this scope has the name already.
  void declare(std::string_view name, QasmValue value);

  const QasmScope* outer = nullptr;
  std::map<std::string_view, QasmValue> names = {};
};

/// Reads values. It throws InvalidArgument, also once the text has had its share of work.
class QasmEvaluator {
 public:
  explicit QasmEvaluator(std::size_t text_bytes);

  [[nodiscard]] Expression expression(QasmLexer& lexer, const QasmScope& scope, int rank = 0);
  [[nodiscard]] int whole_number(QasmLexer& lexer, const QasmScope& scope);
  [[nodiscard]] QasmQubits operand(QasmLexer& lexer, const QasmScope& scope);

  /// Counts work, since loops and nested gates can make any amount of it from a short text.
  void spend(std::size_t steps = 1);

  /// There ^ is a power, where version 3 has XOR.
  bool is_version_2 = false;
  /// How many the hardware's names $0, $1, ... have shown.
  int physical_qubits = 0;

 private:
  [[nodiscard]] Expression primary(QasmLexer& lexer, const QasmScope& scope);
  [[nodiscard]] Expression named_value(QasmLexer& lexer, const QasmScope& scope);
  /// In brackets. A negative one counts from the end.
  [[nodiscard]] int index(QasmLexer& lexer, const QasmScope& scope, std::string_view name,
                          int size);

  std::size_t steps_left_;
  int depth_ = 0;
};

}  // namespace qferry::detail
