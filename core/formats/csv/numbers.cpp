#include "core/formats/csv/numbers.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/base/text.hpp"

namespace qferry::detail {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::size_t longest_number = 1100;  // the longest double, written out in full

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::optional<double> parse_plain(std::string_view text) {
  if (const auto number = parse_whole<double>(text)) return number;
  // Past double's range: rounds to zero or infinity, as NumPy does.
  if (text.find_first_of("eE") == std::string_view::npos && text.size() < 300) return std::nullopt;
  if (const auto wide = parse_whole<long double>(text)) return static_cast<double>(*wide);
  return std::nullopt;
}

/// The length of a mark that is followed by a group of three digits, or 0.
std::size_t group_mark_at(std::string_view text, char decimal) {
  // With the no-break spaces of UTF-8 and Latin-1.
  for (const std::string_view mark :
       {decimal == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\xA0"}) {
    if (text.starts_with(mark) &&
        std::min(text.find_first_not_of(digits, mark.size()), text.size()) == mark.size() + 3) {
      return mark.size();
    }
  }
  return 0;
}

std::optional<double> parse_with_mark(std::string_view field, char decimal) {
  if (field.empty() || field.size() > longest_number) return std::nullopt;
  std::array<char, longest_number + 1> plain;
  char* end = plain.data();
  for (const std::string_view sign : {"+", "-", "\u2212"}) {
    if (!field.starts_with(sign)) continue;
    field.remove_prefix(sign.size());
    if (sign != "+") *end++ = '-';
    if (field.starts_with('-')) return std::nullopt;
    break;
  }
  const auto take = [&](std::size_t count) {
    end += field.copy(end, count);
    field.remove_prefix(count);
  };
  const auto lead =
      static_cast<std::size_t>(std::ranges::find_if_not(field, is_digit) - field.begin());
  const bool may_be_grouped = lead >= 1 && lead <= 3 && field[0] != '0';
  take(lead);
  while (may_be_grouped && !field.empty() && field[0] != decimal) {
    const std::size_t mark = group_mark_at(field, decimal);
    if (mark == 0) break;
    field.remove_prefix(mark);
    take(3);
  }
  if (decimal == ',' && (field.starts_with('.') || field == ",")) return std::nullopt;
  if (field.starts_with(decimal)) {
    *end++ = '.';
    field.remove_prefix(1);
  }
  take(field.size());
  *end = 0;  // libstdc++ takes the strlen() of a long double that starts as "nan"
  return parse_plain({plain.data(), end});
}

}  // namespace

std::optional<double> parse_number(std::string_view field, NumberStyle style) {
  if (const auto number = parse_with_mark(field, style.decimal.value_or(style.usual))) {
    // 1,234 could be either, unless the usual mark is the decimal one in it.
    const char other = style.usual == '.' ? ',' : '.';
    const bool is_open =
        !style.decimal && field.find(other) != std::string_view::npos && !decimal_shown_by(field);
    return is_open ? std::nullopt : number;
  }
  if (field == "TRUE" || field == "True" || field == "true") return 1;
  if (field == "FALSE" || field == "False" || field == "false") return 0;
  return style.decimal ? std::nullopt : parse_with_mark(field, style.usual == '.' ? ',' : '.');
}

std::optional<char> decimal_shown_by(std::string_view field) {
  const bool has_point = parse_with_mark(field, '.').has_value();
  if (has_point == parse_with_mark(field, ',').has_value()) return std::nullopt;
  return has_point ? '.' : ',';
}

bool is_number(std::string_view field) {
  return parse_number(field, {'.'}) || parse_number(field, {','});
}

bool is_code(std::string_view field) {
  return field.size() > 1 && field.find_first_not_of(digits) == std::string_view::npos &&
         (field[0] == '0' || !parse_whole<std::int64_t>(field));
}

bool is_missing(std::string_view field) {
  constexpr std::array<std::string_view, 11> spellings{
      "", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None", "?", "\\N"};
  return std::ranges::find(spellings, field) != spellings.end();
}

bool is_word(std::string_view field) {
  const bool has_letter =
      field.find_first_not_of("0123456789+-.,eE \t") != std::string_view::npos ||
      field.starts_with('e') || field.starts_with('E');
  return has_letter && !is_number(field) && !is_missing(field);
}

}  // namespace qferry::detail
