#include "core/formats/table/reader.hpp"

#include <algorithm>
#include <cctype>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

std::string between_quotes(std::string_view text, Spelling spelling) {
  std::string quoted = "'";
  for (const char letter : text) {
    if (spelling == Spelling::flags) {
      quoted += letter == '\'' ? std::string{"'\\''"} : std::string{letter};
    } else {
      quoted += letter == '\'' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
    }
  }
  return quoted + '\'';
}

bool is_one_shell_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return c < 0x80 && (std::isalnum(c) != 0 || c == '_' || c == '.' || c == ',' || c == '-');
  });
}

}  // namespace

std::string ReadRequest::option(std::string_view name, std::string_view value) const {
  if (table.spelling == Spelling::flags) {
    return concat(
        "--", name, ' ',
        is_one_shell_word(value) ? std::string{value} : between_quotes(value, table.spelling));
  }
  if (name == "header") return value == "yes" ? "header=True" : "header=False";
  return concat(name, '=', between_quotes(value, table.spelling));
}

std::string ReadRequest::option(std::string_view name, std::span<const std::string> columns) const {
  if (columns.size() == 1) return option(name, columns.front());
  std::string list;
  for (const std::string& column : columns) {
    if (table.spelling == Spelling::flags) {
      list += (list.empty() ? "" : ",") + column;
    } else {
      list += (list.empty() ? "" : ", ") + between_quotes(column, table.spelling);
    }
  }
  return table.spelling == Spelling::flags ? option(name, list) : concat(name, "=[", list, ']');
}

std::string name_for_option(const std::string& name, std::size_t position) {
  // The command splits a list at commas, and takes brackets and a leading dash for its own.
  const bool fits = !name.empty() && name.find(',') == std::string::npos &&
                    name.find_first_of("-[ ") != 0 && printable(name) == name;
  return fits ? name : std::to_string(position);
}

std::int64_t rows_per_take_grain(std::size_t row_bytes) {
  constexpr std::size_t grain_bytes = std::size_t{256} << 10;
  constexpr std::size_t cost_of_fetch = 1024;
  return static_cast<std::int64_t>(
      std::max<std::size_t>(1, grain_bytes / (row_bytes + cost_of_fetch)));
}

std::string ReadRequest::null_complaint(std::string_view column) const {
  return concat("column ", column, " has no value; use ", option("nulls", "zero"), " or ",
                option("nulls", "drop"));
}

std::int64_t ReadRequest::rows_per_piece(std::size_t row_bytes) const {
  // A floor for each row, which also takes room in lists of rows.
  return static_cast<std::int64_t>(
      std::max<std::size_t>(1, piece_bytes / std::max<std::size_t>(row_bytes, 32)));
}

std::unique_ptr<Reader> open_reader(const Source& source, const ReadRequest& request) {
  if (const auto mark = request.table.decimal; mark && mark != '.' && mark != ',') {
    throw InvalidArgument{concat("the decimal mark is '.' or ',', not '", *mark, '\'')};
  }
  try {
    return source.open(request);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{named(source.name, error.what())};
  }
}

void require_row_fits(std::int64_t values) {
  constexpr std::int64_t max_values = std::int64_t{1} << 36;
  if (values > max_values) {
    throw InvalidArgument{concat("a row holds at most ", max_values, " values, not ", values)};
  }
}

std::vector<std::int64_t> even_parts(std::int64_t rows, std::int64_t each) {
  std::vector<std::int64_t> parts(static_cast<std::size_t>(rows / each), each);
  if (rows % each != 0) parts.push_back(rows % each);
  return parts;
}

}  // namespace qferry::detail
