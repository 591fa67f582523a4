#include "core/table/reader.hpp"

#include <algorithm>

#include "core/runtime/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

std::string ReadRequest::option(std::string_view name, std::string_view value) const {
  if (spelling == Spelling::flags) {
    const char* quote = value.find_first_of(" ;|&<>()$*?#") == std::string_view::npos ? "" : "'";
    return concat("--", name, ' ', quote, value, quote);
  }
  if (name == "header") return value == "yes" ? "header=True" : "header=False";
  return concat(name, "='", value, '\'');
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
  constexpr std::int64_t most_values = std::int64_t{1} << 36;
  if (values > most_values) {
    throw InvalidArgument{concat("a row holds at most ", most_values, " values, not ", values)};
  }
}

std::string named(const std::string& name, std::string_view text) {
  return concat(name, name.empty() ? "" : ": ", text);
}

std::vector<std::int64_t> even_parts(std::int64_t rows, std::int64_t each) {
  std::vector<std::int64_t> parts(static_cast<std::size_t>(rows / each), each);
  if (rows % each != 0) parts.push_back(rows % each);
  return parts;
}

}  // namespace qferry::detail
