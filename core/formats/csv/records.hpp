#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace qferry::detail {

inline constexpr std::size_t max_csv_columns = std::size_t{1} << 22;

[[nodiscard]] constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/// Walks text field by field. Fields lose their quotes and the spaces around them. A space as the
/// separator stands for any run of spaces and tabs.
class CsvRecords {
 public:
  CsvRecords(std::string_view text, char separator)
      : at_{text.data()}, end_{text.data() + text.size()}, separator_{separator} {}

  /// Skips blank lines, and gives false if nothing follows them.
  bool start_record();
  /// Throws InvalidArgument for a broken quotation.
  std::string_view take_field();
  /// The quick way, for a field that is a bare number. Gives its text, or takes nothing.
  std::string_view take_number(double& value) {
    const auto [stop, error] = std::from_chars(at_, end_, value);
    if (error != std::errc{} || (stop != end_ && *stop != separator_ && !is_line_end(*stop)))
      return {};
    const std::string_view field{at_, stop};
    at_ = stop;
    return field;
  }
  /// After a field: steps to the next, or else past the line's end and gives false.
  bool next_field() {
    if (separator_ == ' ' || at_ == end_ || *at_ != separator_) return next_field_slowly();
    ++at_;
    return true;
  }
  /// A whole record. Throws InvalidArgument.
  void take_record(std::vector<std::string_view>& fields);

  /// The line ends passed so far.
  [[nodiscard]] std::int32_t line() const { return line_; }
  [[nodiscard]] std::string_view rest() const { return {at_, end_}; }

 private:
  bool next_field_slowly();
  std::string_view take_quoted();
  void skip_spaces();
  void skip_to_field_end();
  void take_line_end();
  [[nodiscard]] bool at_field_end() const;

  const char* at_;
  const char* end_;
  char separator_;
  std::int32_t line_ = 0;
};

/// A field with its doubled quotes single.
[[nodiscard]] std::string text_of_field(std::string_view field);
/// Shortened, and between quotes, for a message.
[[nodiscard]] std::string shown_field(std::string_view field);

}  // namespace qferry::detail
