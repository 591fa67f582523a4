#include "core/formats/qasm/lexer.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

bool is_qasm_digit(char c) { return c >= '0' && c <= '9'; }

/// All of Unicode past ASCII counts, for names such as θ.
bool is_qasm_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

bool starts_number(std::string_view text) {
  const std::size_t first = text.starts_with('.') ? 1 : 0;
  return text.size() > first && is_qasm_digit(text[first]);
}

std::size_t token_length(std::string_view text) {
  if (text.starts_with("**") || text.starts_with("->")) return 2;
  if (text.starts_with('"') || text.starts_with('\'')) {
    const std::size_t end = text.find(text[0], 1);
    if (end == std::string_view::npos) throw InvalidArgument{"a quotation never ends"};
    return end + 1;
  }
  const bool is_number = starts_number(text);
  if (!is_number && !is_qasm_letter(text[0])) return 1;
  std::size_t end = 1;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    const bool is_exponents_sign = (c == '+' || c == '-') && (text[end - 1] | ' ') == 'e';
    if (!is_qasm_letter(c) && !is_qasm_digit(c) && !(is_number && (c == '.' || is_exponents_sign)))
      break;
  }
  return end;
}

}  // namespace

QasmLexer::QasmLexer(std::string_view text) : rest_{text} { take(); }

bool QasmLexer::is_at_name() const { return !token_.empty() && is_qasm_letter(token_[0]); }
bool QasmLexer::is_at_number() const { return starts_number(token_); }

void QasmLexer::skip_blanks() {
  while (true) {
    std::size_t length = rest_.find_first_not_of(" \t\r\n\f");
    if (rest_.starts_with("//")) length = rest_.find_first_of("\r\n");
    if (rest_.starts_with("/*")) {
      length = rest_.find("*/", 2);
      if (length == std::string_view::npos) throw InvalidArgument{"a comment never ends"};
      length += 2;
    }
    length = std::min(length, rest_.size());
    if (length == 0) return;
    for (std::size_t i = 0; i < length; ++i)
      line_ += rest_[i] == '\n' || (rest_[i] == '\r' && !rest_.substr(i).starts_with("\r\n"));
    rest_.remove_prefix(length);
  }
}

std::string_view QasmLexer::take() {
  skip_blanks();
  const std::string_view next = rest_.substr(0, rest_.empty() ? 0 : token_length(rest_));
  rest_.remove_prefix(next.size());
  return std::exchange(token_, next);
}

bool QasmLexer::accept(std::string_view token) {
  if (token_ != token) return false;
  take();
  return true;
}

void QasmLexer::expect(std::string_view token) {
  if (!accept(token)) refuse_token(quoted_token(token));
}

std::string_view QasmLexer::take_name() {
  if (!is_at_name()) refuse_token("a name");
  return take();
}

std::string_view QasmLexer::skip_statement() {
  const char* first = token_.data();
  for (int depth = 0;;) {
    if (token_.empty()) refuse_token(depth == 0 ? "';'" : "'}'");
    const std::string_view token = take();
    depth += static_cast<int>(token == "{") - static_cast<int>(token == "}");
    if (depth <= 0 && (token == ";" || token == "}")) return {first, token.data() + 1};
  }
}

void QasmLexer::refuse_token(std::string_view wanted) const {
  throw InvalidArgument{concat("expected ", wanted, ", but ",
                               token_.empty() ? "the text ends" : "found " + quoted_token(token_))};
}

std::string quoted_token(std::string_view token) { return concat('\'', token.substr(0, 60), '\''); }

}  // namespace qferry::detail
