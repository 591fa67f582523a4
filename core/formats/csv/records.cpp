#include "core/formats/csv/records.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

bool CsvRecords::at_field_end() const {
  return at_ == end_ || *at_ == separator_ || is_line_end(*at_) ||
         (separator_ == ' ' && *at_ == '\t');
}

void CsvRecords::skip_spaces() {
  while (at_ != end_ && (*at_ == ' ' || (*at_ == '\t' && separator_ != '\t'))) ++at_;
}

void CsvRecords::skip_to_field_end() {
  while (!at_field_end()) ++at_;
}

void CsvRecords::take_line_end() {
  if (at_ == end_) return;
  // Python's csv module doubles the return on Windows.
  at_ += rest().starts_with("\r\n") ? 2 : rest().starts_with("\r\r\n") ? 3 : 1;
  ++line_;
}

bool CsvRecords::start_record() {
  for (skip_spaces(); at_ != end_ && is_line_end(*at_); skip_spaces()) take_line_end();
  return at_ != end_;
}

std::string_view CsvRecords::take_quoted() {
  const std::string_view text = rest();
  std::size_t close = text.find('"', 1);
  while (close != std::string_view::npos && text.substr(close).starts_with("\"\"")) {
    close = text.find('"', close + 2);
  }
  if (close == std::string_view::npos)
    throw InvalidArgument{"a quotation never ends; is the file truncated?"};
  const std::string_view field = text.substr(1, close - 1);
  line_ += static_cast<std::int32_t>(std::ranges::count(field, '\n'));
  at_ += close + 1;
  if (separator_ != ' ') skip_spaces();
  if (at_field_end()) {
    const std::size_t first = std::min(field.find_first_not_of(' '), field.size());
    return field.substr(first, field.find_last_not_of(' ') + 1 - first);
  }
  // Across lines, a stray quote would swallow rows.
  if (std::ranges::any_of(field, is_line_end))
    throw InvalidArgument{"text follows a closing quote"};
  skip_to_field_end();
  return text.substr(0, static_cast<std::size_t>(at_ - text.data()));
}

std::string_view CsvRecords::take_field() {
  skip_spaces();
  if (at_ != end_ && *at_ == '"') return take_quoted();
  const char* start = at_;
  skip_to_field_end();
  const std::string_view field{start, at_};
  return field.substr(0, field.find_last_not_of(" \t") + 1);
}

bool CsvRecords::next_field_slowly() {
  skip_spaces();
  if (at_ != end_ && !is_line_end(*at_)) return true;
  take_line_end();
  return false;
}

void CsvRecords::take_record(std::vector<std::string_view>& fields) {
  fields.clear();
  do {
    if (fields.size() > max_csv_columns)
      throw InvalidArgument{concat("a line has at most ", max_csv_columns, " values")};
    fields.push_back(take_field());
  } while (next_field());
}

std::string text_of_field(std::string_view field) {
  std::string text{field};
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    text[kept++] = text[i];
    if (text[i] == '"' && text[i + 1] == '"') ++i;
  }
  text.resize(kept);
  return text;
}

std::string shown_field(std::string_view field) {
  std::size_t length = std::min<std::size_t>(field.size(), 40);
  const auto continues_letter = [&] {
    return length < field.size() && (field[length] & 0xC0) == 0x80;
  };
  for (int i = 0; i < 3 && continues_letter(); ++i) ++length;
  return concat('\'', field.substr(0, length), field.size() > length ? "...'" : "'");
}

}  // namespace qferry::detail
