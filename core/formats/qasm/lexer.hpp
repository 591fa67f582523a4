#pragma once

#include <string>
#include <string_view>

namespace qferry::detail {

/// Cuts OpenQASM into words, numbers, strings and signs. A copy goes on from the same place, which
/// is how the bodies of gates and loops are read again. It throws InvalidArgument.
class QasmLexer {
 public:
  explicit QasmLexer(std::string_view text);

  /// Empty at the end.
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] bool is_at_name() const;
  [[nodiscard]] bool is_at_number() const;

  std::string_view take();
  /// Takes it if it is next.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string_view take_name();
  /// Up to a semicolon or through a block, and gives that text.
  std::string_view skip_statement();

  [[noreturn]] void refuse_token(std::string_view wanted) const;

 private:
  void skip_blanks();

  std::string_view rest_;
  std::string_view token_;
  int line_ = 1;
};

/// Shortened, for a message.
[[nodiscard]] std::string quoted_token(std::string_view token);

}  // namespace qferry::detail
