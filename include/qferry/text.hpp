// For programs that word their messages as qferry does.
#pragma once

#include <charconv>
#include <cstddef>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "qferry/view.hpp"

namespace qferry::text {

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

/// Escapes control codes, which a terminal would obey, and bytes that are not UTF-8, in hex.
[[nodiscard]] QFERRY_API std::string printable(std::string_view text);

/// "512 bytes", "1.5 GiB".
[[nodiscard]] QFERRY_API std::string readable_bytes(std::size_t bytes);

/// "3 x 4 float32".
[[nodiscard]] inline std::string describe(Shape shape, DType dtype) {
  return concat(shape.rows, " x ", shape.cols, ' ', name_of(dtype));
}

/// "name: text", or the text alone.
[[nodiscard]] inline std::string named(const std::string& name, std::string_view text) {
  return concat(name, name.empty() ? "" : ": ", text);
}

/// For a kernel matrix of an input with one axis.
inline constexpr const char* one_sample_complaint =
    "one axis is one sample, whose kernel matrix is [[1]] whatever its values; reshape it to "
    "(-1, 1) for samples of one feature, or to (1, -1) for one sample";

}  // namespace qferry::text
