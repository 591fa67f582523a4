#include "core/formats/csv/header.hpp"

#include <algorithm>
#include <regex>
#include <set>

#include "core/base/text.hpp"
#include "core/formats/csv/axis.hpp"
#include "core/formats/csv/records.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using Records = std::span<const CsvRecord>;

constexpr std::size_t max_index_columns = 64;
constexpr std::size_t max_header_lines = 6;

std::string_view field_at(const CsvRecord& record, std::size_t column) {
  return column < record.fields.size() ? record.fields[column] : std::string_view{};
}

std::size_t count_filled(const CsvRecord& record) {
  return record.fields.size() - std::ranges::count(record.fields, std::string_view{});
}

/// Up to its last field that is not empty.
std::size_t filled_width(const CsvRecord& record) {
  std::size_t width = record.fields.size();
  while (width > 0 && record.fields[width - 1].empty()) --width;
  return width;
}

bool has_word(const CsvRecord& record) { return std::ranges::any_of(record.fields, is_word); }
bool has_number(const CsvRecord& record) { return std::ranges::any_of(record.fields, is_number); }

bool has_twins(const CsvRecord& record) {
  return std::set(record.fields.begin(), record.fields.end()).size() < record.fields.size();
}

/// Whether it has no numbers, and a word above one of `row`'s. A row of missing values has none.
bool could_name(const CsvRecord& record, const CsvRecord& row) {
  if (has_number(record)) return false;
  for (std::size_t i = 0; i < row.fields.size(); ++i) {
    if (is_number(row.fields[i]) && is_word(field_at(record, i))) return true;
  }
  return false;
}

/// How many fields, from `first` on, read 0, 1, 2, ...
std::size_t count_numbered(const CsvRecord& record, std::size_t first) {
  std::size_t count = 0;
  while (field_at(record, first + count) == std::to_string(count)) ++count;
  return count;
}

/// ",0,1,2": what pandas writes above an index and columns that have no names.
bool is_numbered_header(const CsvRecord& record) {
  return record.fields[0].empty() && filled_width(record) > 1 &&
         count_numbered(record, 1) + 1 == filled_width(record);
}

/// Whether it is no part of the table that `below` holds, whose rows have `width` fields.
bool is_title(const CsvRecord& record, Records below, std::size_t width) {
  if (count_filled(record) == 0) {
    // Right above one column of numbers it is their first, as pandas writes a missing one.
    const auto next = std::ranges::find_if(below, count_filled);
    return width != 1 || record.fields.size() != 1 || next == below.end() || has_word(*next);
  }
  if (below.empty() || width == 0) return false;
  if (record.text.starts_with("# ") || record.text.starts_with("sep=") ||
      record.fields == std::vector<std::string_view>{"#"})
    return true;
  const std::size_t filled = count_filled(record);
  const bool is_lone_date =
      filled == 1 && width > 1 && !has_number(record) && !is_missing(record.fields[0]);
  if (!has_word(record) && !is_lone_date) return false;
  const auto row = std::ranges::find_if(below, [&](const CsvRecord& other) {
    return other.fields.size() == width && has_number(other);
  });
  if (row == below.end()) return false;
  const bool is_above_header = std::any_of(below.begin(), row + 1, [&](const CsvRecord& other) {
    return filled_width(other) >= filled_width(*row) &&
           (could_name(other, *row) || is_numbered_header(other));
  });
  if (!is_above_header) {
    return filled == 1 && filled_width(*row) > 1 &&
           (record.fields.size() != width ||
            (is_word(record.fields[0]) && is_number(row->fields[0])));
  }
  // As wide as the header, it could be that, above a bad row. Prose or a gap tells them apart.
  const auto is_prose = [](std::string_view field) {
    return field.find(' ') != std::string_view::npos;
  };
  return filled < count_filled(*row) || filled > width || below[0].line > record.line + 1 ||
         (!has_number(record) && std::ranges::any_of(record.fields, is_prose)) ||
         record.text.starts_with('#');
}

bool is_asked_for(std::string_view field, const ReadRequest& request) {
  if (!is_word(field)) return false;
  const auto is_it = [name = text_of_field(field)](const std::string& asked) {
    return is_same_name(name, asked);
  };
  return std::ranges::any_of(request.table.columns, is_it) ||
         std::ranges::any_of(request.table.exclude, is_it) ||
         (request.labels && is_it(*request.labels));
}

/// "0,1,2" is what pandas writes above columns that have no names, and also a fair row.
bool may_be_column_numbers(const CsvRecord& first, Records rest) {
  const std::size_t width = filled_width(first);
  if (count_numbered(first, 0) != width || rest.empty()) return false;
  if (width > 2) return rest[0].fields[0] != std::to_string(width);
  const auto has_fractions = [&](const CsvRecord& row) {
    return field_at(row, 0).find_first_of(".,") != std::string_view::npos &&
           field_at(row, width - 1).find_first_of(".,") != std::string_view::npos;
  };
  return rest.size() > 2 && std::ranges::all_of(rest, has_fractions);
}

/// An empty field above 0, 1, 2, ...
bool is_above_index(const CsvRecord& first, Records rest) {
  std::size_t row = 0;
  return first.fields[0].empty() && rest.size() > 1 &&
         count_filled(first) + 1 == filled_width(first) &&
         std::ranges::all_of(
             rest, [&](const CsvRecord& each) { return each.fields[0] == std::to_string(row++); });
}

bool is_header(const CsvRecord& first, Records rest, const ReadRequest& request) {
  if (request.table.header) return *request.table.header;
  const auto is_asked = [&](std::string_view field) { return is_asked_for(field, request); };
  if (is_numbered_header(first) || is_above_index(first, rest) ||
      std::ranges::any_of(first.fields, is_asked))
    return true;
  if (!has_number(first)) {
    const auto row = std::ranges::find_if(rest, has_number);
    return row == rest.end() ? has_word(first) : could_name(first, *row);
  }
  const std::string advice =
      concat("; if this line is a header, say ", request.option("header", "yes"));
  if (may_be_column_numbers(first, rest)) {
    throw InvalidArgument{concat("line ", first.line,
                                 " counts from 0, as pandas does above columns with no names",
                                 advice, ", and if it is a row, ", request.option("header", "no"))};
  }
  std::vector<std::size_t> odd;
  for (std::size_t i = 0; i < first.fields.size() && !rest.empty(); ++i) {
    if (is_word(first.fields[i]) && is_number(field_at(rest[0], i))) odd.push_back(i);
  }
  if (2 * odd.size() <= first.fields.size() && resembles_axis(first, rest)) {
    throw InvalidArgument{concat("line ", first.line,
                                 " is unlike the rows below it, and may be years or wavelengths",
                                 advice, ", and if it is a row, ", request.option("header", "no"))};
  }
  if (odd.empty()) return false;
  if (2 * odd.size() > first.fields.size()) return true;
  throw InvalidArgument{concat("row 0 (line ", first.line, "): ", shown_field(first.fields[odd[0]]),
                               " in column ", odd[0], " is not a number", advice)};
}

/// "x" above "1,5" is a title and two columns, or a header and one.
void refuse_open_commas(const CsvRecord& title, Records rows, const ReadRequest& request) {
  const auto is_one_number = [](const CsvRecord& row) {
    return is_number(row.text.substr(0, row.text.find_first_of("\r\n")));
  };
  if (title.fields.size() > 1 || title.text.starts_with('#') || request.table.decimal ||
      request.table.header == false || rows[0].fields.size() < 2 ||
      !std::ranges::all_of(rows, is_one_number))
    return;
  throw InvalidArgument{
      concat("line ", title.line, " has one name, but line ", rows[0].line, " has ",
             rows[0].fields.size(), " values; if that is one number, say ",
             request.option("decimal", ","), ", and if not, ", request.option("header", "no"))};
}

/// R writes no name above the names of its rows.
bool lacks_name_of_index(const CsvRecord& names, Records rows) {
  const auto is_quoted = [](const CsvRecord& record) { return record.text.starts_with('"'); };
  if (rows.empty() || count_filled(names) != names.fields.size() ||
      (has_number(names) && !is_quoted(names)))
    return false;
  std::set<std::string_view> row_names;
  for (const CsvRecord& row : rows) {
    const std::string_view name = row.fields[0];
    const bool is_unquoted_name =
        names.fields.size() > 1 && (is_word(name) || name == std::to_string(row_names.size() + 1));
    // R quotes no numbers. Under one name, that tells its files from those with a title.
    const bool is_quoted_name = is_quoted(names) && is_quoted(row) &&
                                (names.fields.size() > 1 || std::ranges::count(row.text, '"') == 2);
    if (filled_width(row) != names.fields.size() + 1 || !(is_unquoted_name || is_quoted_name) ||
        !row_names.insert(name).second)
      return false;
  }
  return true;
}

/// What people and instruments write where a number should be: "<0.1", "5%", "$3" or "n.d.".
bool stands_for_number(std::string_view field) {
  static const std::regex pattern{
      R"([^\w(\[]*[\d.,]*\d\W*|n\.?[ad]\.?|nil|none|null|missing|unknown|err(or)?|fail(ed)?)",
      std::regex::icase};
  constexpr std::size_t longest = 32;  // a regex recurses for each character
  return field.size() <= longest && std::regex_match(field.begin(), field.end(), pattern);
}

/// Whether a line under the names is more of the header, such as units, and no row that is bad.
bool goes_on_with_header(const CsvRecord& record, Records below) {
  const auto row = std::ranges::find_if(below, has_number);
  if (row == below.end() || !could_name(record, *row) ||
      record.fields.size() > row->fields.size() + 1)
    return false;
  for (std::size_t i = 0; i < record.fields.size(); ++i) {
    const std::string_view field = record.fields[i];
    if (field.empty()) continue;
    // A row has its own text where the others have, or a spreadsheet's word for a failure.
    if (is_missing(field) || field.starts_with('#') || stands_for_number(field) ||
        (is_word(field) && is_word(field_at(*row, i))))
      return false;
  }
  return true;
}

/// Names that repeat are often the upper level of a header, as pandas writes a pivot table.
void refuse_second_level(const CsvRecord& names, Records rows, const ReadRequest& request) {
  if (request.table.header || rows.empty() || !has_twins(names) ||
      !resembles_axis(rows[0], rows.subspan(1)))
    return;
  throw InvalidArgument{
      concat("line ", rows[0].line,
             " is unlike the rows below it, and may be more of the header; if so, "
             "save the table with one line of names, and if it is a row, say ",
             request.option("header", "yes"))};
}

void name_columns(CsvHeader& header, const CsvRecord& names, Records rows,
                  const ReadRequest& request, bool has_index) {
  for (std::size_t i = 0; i < header.width; ++i) {
    const std::string_view name = field_at(names, i);
    header.names.push_back(text_of_field(name));
    if (name.empty()) {
      // Its position, unless that is the name of another. Then as pandas calls it.
      const bool is_taken =
          i < max_index_columns && std::ranges::count(names.fields, std::to_string(i)) > 0;
      header.names.back() = concat(is_taken ? "Unnamed: " : "", i);
    }
    if (!name.empty() && !name.starts_with("Unnamed: 0")) continue;
    const auto all = [&](auto test) {
      return std::ranges::all_of(rows,
                                 [&](const CsvRecord& row) { return test(field_at(row, i)); });
    };
    const auto is_index = [](std::string_view field) { return field.empty() || is_number(field); };
    const bool is_empty = all([](std::string_view field) { return field.empty(); });
    const bool holds_index =
        has_index || all(is_index) || (i == 0 && names.text.starts_with("\"\""));
    if (!is_empty && (i > header.unwanted.size() || !holds_index)) continue;
    header.unwanted.push_back(i);
    if (request.table.columns.empty() && request.labels != header.names[i] &&
        std::ranges::count(request.table.exclude, header.names[i]) == 0) {
      header.notes.push_back(concat("left out column ", i, ", which has no name and holds ",
                                    is_empty ? "nothing" : "an index"));
    }
  }
}

}  // namespace

CsvHeader find_header(const std::vector<CsvRecord>& records, const ReadRequest& request) {
  const Records all = records;
  const std::size_t usual = usual_width(records);
  std::size_t titles = 0;
  const auto has_row_names = [&] {
    return request.table.header != false &&
           lacks_name_of_index(all[titles], all.subspan(titles + 1));
  };
  while (titles < all.size() && !has_row_names() &&
         is_title(all[titles], all.subspan(titles + 1), usual))
    ++titles;
  if (titles == all.size()) throw EmptyFile{};

  CsvRecord first = all[titles];
  const bool has_index = has_row_names();
  if (has_index) first.fields.insert(first.fields.begin(), std::string_view{});
  const bool has_names = has_index || is_header(first, all.subspan(titles + 1), request);
  CsvHeader header{titles + (has_names ? 1 : 0), filled_width(first)};
  while (has_names && header.records < std::min(all.size(), titles + max_header_lines) &&
         goes_on_with_header(all[header.records], all.subspan(header.records + 1))) {
    const CsvRecord& more = all[header.records++];
    header.notes.push_back(concat("took line ", more.line, " for part of the header"));
    // pandas gives the name of its index a line of its own, under those of the columns' levels.
    if (count_filled(more) == 1 && is_word(more.fields[0]) && more.line > all.front().line + 1) {
      first.fields[0] = {};
    } else if (has_twins(first) && !has_twins(more)) {
      first = more;
    }
  }
  const Records rows = all.subspan(header.records);
  for (const CsvRecord& row : rows)
    header.width = std::max(header.width, std::min(first.fields.size(), filled_width(row)));

  if (titles > 0 && (!has_names || has_number(first)))
    refuse_open_commas(all[titles - 1], all.subspan(titles), request);
  if (has_names) {
    refuse_second_level(first, rows, request);
    name_columns(header, first, rows, request, has_index);
  } else if (titles > 0 && all[titles - 1].text.starts_with("# ")) {
    // NumPy writes the names as a comment.
    CsvRecord names = all[titles - 1];
    names.fields[0].remove_prefix(
        std::min(names.fields[0].size(), names.fields[0].find_first_not_of("# ")));
    if (names.fields[0].empty()) names.fields.erase(names.fields.begin());
    if (names.fields.size() == header.width) name_columns(header, names, rows, request, false);
  }
  const auto is_text = [](const CsvRecord& title) {
    return count_filled(title) > 0 && !title.text.starts_with('#') &&
           !title.text.starts_with("sep=");
  };
  if (std::ranges::any_of(all.first(titles), is_text)) {
    header.notes.push_back(concat("took what is above line ", first.line, " for a title"));
  } else if (!has_names && titles > 0 && count_filled(all[titles - 1]) == 0) {
    header.notes.push_back(concat("skipped the empty cells above line ", first.line));
  }
  return header;
}

}  // namespace qferry::detail
