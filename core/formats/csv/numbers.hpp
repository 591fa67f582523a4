// What the text of a field stands for.
#pragma once

#include <optional>
#include <string_view>

namespace qferry::detail {

struct NumberStyle {
  /// '.' or ','. The other then groups thousands. Unset: either, where the number itself shows
  /// which.
  std::optional<char> decimal;
  /// The mark that is read as decimal even in a number such as 1.234, if `decimal` is unset.
  char usual = '.';
};

/// Also reads TRUE and FALSE. Unset for all else.
[[nodiscard]] std::optional<double> parse_number(std::string_view field, NumberStyle style);
/// The decimal mark, if the field is a number with just one of the two.
[[nodiscard]] std::optional<char> decimal_shown_by(std::string_view field);

/// In some style or other.
[[nodiscard]] bool is_number(std::string_view field);
/// Digits that a number would not keep: 007, or more than an integer holds.
[[nodiscard]] bool is_code(std::string_view field);
/// Empty, or a word such as NA.
[[nodiscard]] bool is_missing(std::string_view field);
/// Neither of those, nor a misspelt number.
[[nodiscard]] bool is_word(std::string_view field);

}  // namespace qferry::detail
