#pragma once

#include <charconv>
#include <cstddef>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

namespace qferry::detail {

template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class Words>
[[nodiscard]] std::string comma_separated(const Words& words) {
  std::string text;
  for (const auto& word : words) text.append(text.empty() ? "" : ", ").append(word);
  return text;
}

/// "1 row", "2 rows".
template <class Count>
[[nodiscard]] std::string counted(Count count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

/// Unset unless all of `text` is a number that the type holds.
template <class Number>
[[nodiscard]] std::optional<Number> parse_whole(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// The bytes of the character that `text` starts with, or 0 if that is not UTF-8.
[[nodiscard]] std::size_t character_bytes(std::string_view text);

/// With \xNN for control codes, which a terminal would obey, and for bytes that are not UTF-8.
[[nodiscard]] std::string printable(std::string_view text);

/// "512 bytes", "1.5 GiB".
[[nodiscard]] std::string readable_bytes(std::size_t bytes);

}  // namespace qferry::detail
