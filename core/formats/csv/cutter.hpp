#pragma once

#include "core/formats/io/unicode.hpp"

namespace qferry::detail {

/// Cuts text into blocks of whole records, which can then be parsed apart.
class CsvCutter {
 public:
  explicit CsvCutter(std::unique_ptr<InputFile> file) : input_{std::move(file)} {}

  /// Whole lines from the start, enough to show how the file is written. Valid until next().
  [[nodiscard]] std::string_view head();
  [[nodiscard]] bool has_read_all() const { return has_read_all_; }
  /// Leaves out the start of the head.
  void skip(std::size_t bytes) { text_.erase(0, bytes); }

  /// About `bytes`, or one record if that is more. Empty at the end. No block but the last ends in
  /// blank lines or, if asked, in lines of separators. Unset if a record exceeds the limit.
  [[nodiscard]] std::optional<std::string> next(std::size_t bytes, char separator,
                                                bool holds_back_empty_rows);
  [[nodiscard]] bool has_given_all() const { return has_read_all_ && text_.empty(); }
  [[nodiscard]] std::optional<double> share_read() const { return input_.share_read(); }

 private:
  void read_more(std::size_t bytes);

  TextInput input_;
  std::string text_;
  bool has_read_all_ = false;
};

/// Why next() gave nothing.
[[nodiscard]] std::string long_line_complaint();

}  // namespace qferry::detail
