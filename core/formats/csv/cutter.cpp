#include "core/formats/csv/cutter.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "core/formats/csv/records.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

constexpr std::size_t max_line_bytes = std::size_t{64} << 20;
constexpr std::size_t min_head_bytes = std::size_t{64} << 10;
constexpr std::size_t none = std::string_view::npos;

/// As CsvRecords has it: a quote means something only at the start of a field.
bool opens_quotation(std::string_view before, char separator) {
  const std::size_t last = before.find_last_not_of(separator == '\t' ? " " : " \t");
  if (last == none || is_line_end(before[last])) return true;
  return separator == ' ' ? last + 1 < before.size() : before[last] == separator;
}

/// The last line end that is outside quotes.
std::size_t last_record_end(std::string_view text, char separator) {
  std::size_t found = none;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t quote = std::min(text.find('"', at), text.size());
    const auto plain = text.substr(at, quote - at);
    if (const auto end = std::find_if(plain.rbegin(), plain.rend(), is_line_end);
        end != plain.rend()) {
      found = at + static_cast<std::size_t>(plain.rend() - end) - 1;
    }
    at = quote + 1;
    if (quote == text.size() || !opens_quotation(text.substr(0, quote), separator)) continue;
    for (; (at = text.find('"', at)) != none && text.substr(at).starts_with("\"\"");) at += 2;
    if (at != none) ++at;
  }
  return found;
}

/// Where a block may end, or 0.
std::size_t block_end(std::string_view text, char separator, bool holds_back_empty_rows) {
  std::string blank = separator == '\t' ? " \r\n" : " \t\r\n";
  if (holds_back_empty_rows) blank += separator;
  // Something follows the line end, so that is whole.
  const std::size_t end =
      last_record_end(text.substr(0, text.find_last_not_of(blank) + 1), separator);
  const std::size_t filled = end == none ? none : text.find_last_not_of(blank, end);
  if (filled == none) return 0;
  const std::size_t line_end = text.find_first_of("\r\n", filled);
  const std::string_view rest = text.substr(line_end);
  return line_end + (rest.starts_with("\r\n") ? 2 : rest.starts_with("\r\r\n") ? 3 : 1);
}

}  // namespace

std::string long_line_complaint() {
  return concat("a line is longer than ", readable_bytes(max_line_bytes),
                ", or a quotation never ends");
}

void CsvCutter::read_more(std::size_t bytes) {
  has_read_all_ = !input_.append_to(text_, bytes);
  if (has_read_all_ && text_.ends_with('\x1A')) text_.pop_back();  // the end mark of DOS
}

std::string_view CsvCutter::head() {
  constexpr std::ptrdiff_t enough_line_ends = 16;
  while (!has_read_all_) {
    read_more(std::max(min_head_bytes, text_.size() / 2));
    if (text_.find('\0') != none) {
      throw InvalidArgument{
          "the file is not .npy, Parquet, Arrow or text; it holds zero bytes. If it is UTF-16 "
          "without a byte-order mark, save it as UTF-8"};
    }
    if (text_.size() < min_head_bytes) continue;
    const std::size_t whole = text_.find_last_of("\r\n") + 1;
    if (text_.size() - whole > max_line_bytes) throw InvalidArgument{long_line_complaint()};
    if (whole > max_line_bytes || std::ranges::count_if(text_, is_line_end) >= enough_line_ends) {
      return std::string_view{text_}.substr(0, has_read_all_ ? none : whole);
    }
  }
  return text_;
}

std::optional<std::string> CsvCutter::next(std::size_t bytes, char separator,
                                           bool holds_back_empty_rows) {
  for (std::size_t wanted = bytes;; wanted = std::min(2 * wanted, max_line_bytes + 4)) {
    while (text_.size() < wanted && !has_read_all_) read_more(wanted - text_.size());
    if (text_.size() < wanted) return std::exchange(text_, {});
    if (const std::size_t end = block_end(std::string_view{text_}.substr(0, wanted), separator,
                                          holds_back_empty_rows)) {
      std::string block = std::exchange(text_, text_.substr(end));
      block.resize(end);
      return block;
    }
    if (wanted > max_line_bytes) return std::nullopt;
  }
}

}  // namespace qferry::detail
