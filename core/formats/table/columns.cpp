#include "core/formats/table/columns.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"
#include "qferry/table.hpp"

namespace qferry::detail {
namespace {

constexpr std::int64_t max_to_choose_from = std::int64_t{1} << 24;

std::string list_columns(const std::vector<std::string>& names, std::size_t count) {
  constexpr std::size_t max_listed = 12;
  if (names.empty()) return concat("there is no header, so give a position from 0 to ", count - 1);
  if (count <= max_listed) return "the columns are " + comma_separated(names);
  return concat("the columns are ", names[0], ", ", names[1], ", ..., ", names[count - 2], ", ",
                names.back());
}

/// Several, if the header repeats the name.
std::vector<std::size_t> columns_named(const std::vector<std::string>& names,
                                       const std::string& wanted) {
  std::vector<std::size_t> found;
  for (const bool is_exact : {true, false}) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (is_exact ? names[i] == wanted : is_same_name(names[i], wanted)) found.push_back(i);
    }
    if (!found.empty()) break;
  }
  return found;
}

/// Negative positions count back from `end`.
std::vector<std::size_t> find_column(const std::vector<std::string>& names, std::size_t count,
                                     std::size_t end, const std::string& wanted) {
  if (auto found = columns_named(names, wanted); !found.empty()) return found;
  if (const auto number = parse_whole<std::int64_t>(wanted)) {
    const std::size_t position = *number + (*number < 0 ? end : 0);
    if (position < count) return {position};
  }
  const auto is_garbled = [](const std::string& name) { return printable(name) != name; };
  const char* cause = std::ranges::any_of(names, is_garbled)
                          ? "; the header is not UTF-8 text, so give a position or save it as UTF-8"
                          : "";
  throw InvalidArgument{concat("no column '", wanted, "'; ", list_columns(names, count), cause)};
}

/// Names that only count the columns, as pandas makes them up, say nothing.
bool has_own_names(const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] != std::to_string(i)) return true;
  }
  return false;
}

/// For ASCII, and for the letters of Latin-1 as UTF-8 has them.
std::string lower_case(std::string_view name) {
  std::string lower{name};
  for (std::size_t i = 0; i < lower.size(); ++i) {
    const auto code = static_cast<unsigned char>(lower[i]);
    const bool is_accented = i > 0 && lower[i - 1] == '\xC3' && code <= 0x9E && code >= 0x80;
    if ((code >= 'A' && code <= 'Z') || is_accented) lower[i] = static_cast<char>(code + 32);
  }
  return lower;
}

}  // namespace

bool is_same_name(std::string_view first, std::string_view second) {
  return first.size() == second.size() && lower_case(first) == lower_case(second);
}

Columns choose_columns(const std::vector<std::string>& names, std::size_t count,
                       const ReadRequest& request, const std::vector<std::size_t>& unwanted) {
  const TableOptions& options = request.table;
  Columns chosen;
  std::size_t end = count;
  while (end > 0 && std::ranges::count(unwanted, end - 1) > 0) --end;  // pandas puts its index last
  std::vector<bool> is_left_out(count);
  for (const std::size_t column : unwanted) is_left_out[column] = options.columns.empty();
  for (const std::string& name : options.exclude) {
    const bool is_key = std::ranges::count(request.keys, name) > 0;
    for (const std::size_t column :
         is_key ? columns_named(names, name) : find_column(names, count, end, name))
      is_left_out[column] = true;
  }
  if (request.labels) {
    const auto found = find_column(names, count, end, *request.labels);
    if (found.size() > 1) {
      throw InvalidArgument{concat(found.size(), " columns are named '", *request.labels,
                                   "'; give the labels' position")};
    }
    chosen.label = found.front();
    is_left_out[found.front()] = true;
  }
  const auto add = [&](std::size_t column) {
    if (!is_left_out[column]) chosen.samples.push_back(column);
  };
  for (std::size_t column = 0; options.columns.empty() && column < count; ++column) add(column);
  for (const std::string& name : options.columns) {
    for (const std::size_t column : find_column(names, count, end, name)) add(column);
  }
  if (chosen.samples.empty()) throw InvalidArgument{"every column is excluded"};
  return chosen;
}

MatrixColumns::MatrixColumns(DType dtype, std::int64_t width, const ReadRequest& request,
                             TableLayout& layout)
    : blocks_{request.blocks} {
  layout.dtype = dtype;
  layout.width = width;
  if (request.table.columns.empty() && request.table.exclude.empty() && !request.labels) return;
  if (width > max_to_choose_from) {
    throw InvalidArgument{
        concat("columns are chosen among at most ", max_to_choose_from, ", not ", width)};
  }
  chosen_ = choose_columns({}, static_cast<std::size_t>(width), request);
  const auto leaves_gap = [](std::size_t column, std::size_t next) { return next != column + 1; };
  is_one_run_ = std::ranges::adjacent_find(chosen_->samples, leaves_gap) == chosen_->samples.end();
  layout.width = std::ssize(chosen_->samples);
  if (chosen_->label) layout.label_dtype = dtype;
}

Chunk MatrixColumns::chunk_of(const ViewState& matrix) const {
  Chunk chunk{matrix};
  chunk.bytes = dense_bytes(matrix.shape, matrix.dtype);
  if (!chosen_) return chunk;
  const auto columns_at = [&](std::size_t first, std::int64_t count) {
    return slice_columns(matrix, static_cast<std::int64_t>(first), count);
  };
  if (chosen_->label) chunk.labels = columns_at(*chosen_->label, 1);
  const Shape shape{matrix.shape.rows, std::ssize(chosen_->samples)};
  if (is_one_run_) {
    chunk.samples = columns_at(chosen_->samples.front(), shape.cols);
    return chunk;
  }
  const auto block = blocks_->take(dense_bytes(shape, matrix.dtype));
  chunk.bytes += dense_bytes(shape, matrix.dtype);
  chunk.samples = row_major_view(block.get(), matrix.dtype, shape);
  chunk.samples.strides = {1, shape.rows};
  for (std::int64_t col = 0; col < shape.cols; ++col) {
    convert(slice_columns(chunk.samples, col, 1), columns_at(chosen_->samples[col], 1));
  }
  chunk.samples.owner = block;
  return chunk;
}

}  // namespace qferry::detail

void qferry::require_same_columns(const std::vector<std::string>& x,
                                  const std::vector<std::string>& y) {
  using namespace detail;
  const bool are_shuffled = std::ranges::is_permutation(x, y, is_same_name);
  if (!are_shuffled && !(has_own_names(x) && has_own_names(y))) return;
  const auto [in_x, in_y] = std::ranges::mismatch(x, y, is_same_name);
  if (in_x == x.end() && in_y == y.end()) return;
  const auto shown = [](auto name, auto end) { return name == end ? "none" : '\'' + *name + '\''; };
  throw InvalidArgument{concat(are_shuffled ? "the tables' columns are in different orders"
                                            : "the tables have different columns",
                               ": one has ", shown(in_x, x.end()), " where the other has ",
                               shown(in_y, y.end()),
                               "; choose the same columns of both, in one order")};
}
