#include "core/formats/csv/dialect.hpp"

#include <algorithm>
#include <map>

#include "core/formats/csv/records.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

constexpr std::size_t max_sampled_records = 1100;
constexpr std::size_t enough_sampled_fields = std::size_t{1} << 20;

bool holds_number(const CsvRecord& record) {
  return !record.text.starts_with("# ") && std::ranges::any_of(record.fields, is_number);
}

/// The digits in numbers. Of a wide row, the first fields tell enough.
std::size_t score_of(const std::vector<CsvRecord>& records, bool needs_only_numbers) {
  const std::size_t width = usual_width(records);
  std::size_t score = 0;
  for (const CsvRecord& record : records) {
    if (width < 2 || record.fields.size() != width || !holds_number(record)) continue;
    for (const std::string_view field : record.fields) {
      if (field.data() - record.text.data() > 1000) break;
      if (is_number(field)) {
        score += std::max<std::size_t>(
            1, std::ranges::count_if(field, [](char c) { return c >= '0' && c <= '9'; }));
      } else if (needs_only_numbers) {
        return 0;
      }
    }
  }
  return score;
}

/// Whether the first row of numbers has a line of as many words right above it.
bool fits_header(const std::vector<CsvRecord>& records) {
  const std::size_t width = usual_width(records);
  const auto row = std::ranges::find_if(records, [&](const CsvRecord& record) {
    return record.fields.size() == width && holds_number(record);
  });
  return row != records.begin() && (row - 1)->fields.size() == width &&
         std::ranges::all_of((row - 1)->fields,
                             [](auto field) { return field.empty() || is_word(field); });
}

}  // namespace

std::vector<CsvRecord> sample_records(std::string_view head, char separator) {
  std::vector<CsvRecord> sample;
  std::size_t fields = 0;
  CsvRecords records{head, separator};
  while (sample.size() < max_sampled_records &&
         (fields < enough_sampled_fields || sample.size() < 4) && records.start_record()) {
    CsvRecord record{{}, records.line() + 1, records.rest()};
    try {
      records.take_record(record.fields);
    } catch (const InvalidArgument&) {
      break;  // the head may end inside it, and otherwise its row says why
    }
    fields += record.fields.size();
    sample.push_back(std::move(record));
  }
  return sample;
}

std::size_t usual_width(const std::vector<CsvRecord>& records) {
  std::map<std::size_t, int> counts;
  std::size_t usual = 0;
  // A tie goes to the later, since titles come first.
  for (const CsvRecord& record : records) {
    if (holds_number(record) && ++counts[record.fields.size()] >= counts[usual])
      usual = record.fields.size();
  }
  return usual;
}

char find_separator(std::string_view head, std::optional<char> decimal) {
  // Excel's own hint.
  if (head.starts_with("sep=") && head.size() > 5 && is_line_end(head[5]) &&
      std::string_view{"\t;|,:"}.find(head[4]) != std::string_view::npos)
    return head[4];
  const bool has_bare_numbers = usual_width(sample_records(head, ';')) == 1;
  char best = 0;
  std::pair<bool, std::size_t> best_rank{false, 0};
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    if (head.find(separator) == std::string_view::npos) continue;
    if (separator == ',' && decimal == ',' && has_bare_numbers) continue;
    // Text has spaces too.
    const std::vector<CsvRecord> records = sample_records(head, separator);
    const std::size_t score = score_of(records, separator == ' ' && best != 0);
    const std::pair rank{score > 0 && separator != ' ' && fits_header(records), score};
    if (rank > best_rank) std::tie(best, best_rank) = std::pair{separator, rank};
  }
  if (best != 0) return best;
  if (has_bare_numbers) return decimal == ',' ? ';' : ',';
  const std::string_view first_line = head.substr(0, head.find_first_of("\r\n"));
  for (const char separator : {'\t', ';', '|'}) {
    if (first_line.find(separator) != std::string_view::npos) return separator;
  }
  return ',';
}

std::optional<char> decimal_shown_in(std::span<const CsvRecord> rows, const Columns& columns) {
  for (const CsvRecord& row : rows) {
    for (const std::size_t column : columns.samples) {
      if (column >= row.fields.size()) continue;
      if (const auto mark = decimal_shown_by(row.fields[column])) return mark;
    }
  }
  return std::nullopt;
}

NumberStyle find_number_style(std::span<const CsvRecord> rows, const Columns& columns,
                              char separator, std::optional<char> decimal) {
  // Semicolons are used where the comma is taken.
  NumberStyle style{decimal, separator == ';' ? ',' : '.'};
  // Once 1.200 has been read in the usual way, a later 1,5 must not pass in the other.
  const auto has_usual_mark = [&](const CsvRecord& row) {
    return std::ranges::any_of(columns.samples, [&](std::size_t column) {
      return column < row.fields.size() &&
             row.fields[column].find(style.usual) != std::string_view::npos;
    });
  };
  if (!decimal && std::ranges::any_of(rows, has_usual_mark)) style.decimal = style.usual;
  return style;
}

}  // namespace qferry::detail
