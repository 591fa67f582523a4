#include "core/formats/csv/axis.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace qferry::detail {
namespace {

constexpr std::size_t max_compared_rows = 64;
/// A row of this many values is sorted by chance once in 20,000.
constexpr std::size_t min_telling_run = 8;
/// So many rows show what rows are like.
constexpr std::size_t min_telling_rows = 16;
/// Between the sizes of two things that are not of one kind.
constexpr double scale_gap = 4;

struct Numbers {
  explicit Numbers(std::span<const std::string_view> fields) {
    for (const std::string_view field : fields) {
      const auto with_point = parse_number(field, {'.'});
      const auto number = decimal_shown_by(field) == ',' ? parse_number(field, {','}) : with_point;
      if (!number || !std::isfinite(*number)) continue;
      values.push_back(*number);
      smallest = std::min(smallest, std::abs(*number));
      largest = std::max(largest, std::abs(*number));
      fractions += field.find_first_of(".,") != std::string_view::npos ? 1 : 0;
    }
  }

  [[nodiscard]] bool runs_one_way() const {
    return std::ranges::adjacent_find(values, std::greater_equal{}) == values.end() ||
           std::ranges::adjacent_find(values, std::less_equal{}) == values.end();
  }
  [[nodiscard]] bool steps_evenly() const {
    const auto differs = [&](double from, double to) {
      return std::abs(to - from - (values[1] - values[0])) > 1e-6 * std::abs(to - from);
    };
    return std::ranges::adjacent_find(values, differs) == values.end();
  }
  /// Few small numbers may step evenly by chance, as 1, 2, 3 do.
  [[nodiscard]] bool steps_by_design() const {
    const double step = std::abs(values[1] - values[0]);
    return steps_evenly() && (values.size() > 4 || step >= (values.size() == 4 ? 2 : 10));
  }
  [[nodiscard]] bool could_be_years() const { return smallest >= 1800 && largest <= 2200; }

  std::vector<double> values;
  double smallest = HUGE_VAL;
  double largest = 0;
  std::size_t fractions = 0;
};

/// Whether most of its values are farther from their columns than those are wide.
bool stands_apart(const Numbers& line, const std::vector<Numbers>& rows) {
  std::size_t apart = 0;
  for (std::size_t i = 0; i < line.values.size(); ++i) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Numbers& row : rows) {
      if (row.values.size() != line.values.size()) continue;
      low = std::min(low, row.values[i]);
      high = std::max(high, row.values[i]);
    }
    apart += line.values[i] < 2 * low - high || line.values[i] > 2 * high - low ? 1 : 0;
  }
  return 2 * apart > line.values.size();
}

bool are_years(const Numbers& line, const std::vector<Numbers>& rows) {
  return line.fractions == 0 && line.could_be_years() && line.smallest < line.largest &&
         std::abs(line.values[1] - line.values[0]) <= 10 &&
         4 * std::ranges::count_if(rows, &Numbers::could_be_years) < std::ssize(rows);
}

bool is_unlike(const Numbers& line, const std::vector<Numbers>& rows) {
  const std::size_t count = line.values.size();
  const auto all = [&](auto test) { return std::ranges::all_of(rows, test); };
  const auto all_smaller = [&](double gap) {
    return all([&](const Numbers& row) { return gap * row.largest < line.smallest; });
  };
  if (count == 2) return all_smaller(100) && line.largest < 2 * line.smallest;

  const auto is_larger = [&](const Numbers& row) {
    return scale_gap * line.largest < row.smallest;
  };
  const auto has_fractions = [](const Numbers& row) {
    return 2 * row.fractions > row.values.size();
  };
  const bool alone_steps = line.steps_evenly() && all(std::not_fn(&Numbers::steps_evenly));
  const bool has_many = rows.size() >= min_telling_rows;
  return all_smaller(scale_gap) || (alone_steps && all(is_larger)) ||
         (alone_steps && line.steps_by_design() && (has_many || all_smaller(1))) ||
         (line.fractions == 0 && all(has_fractions) &&
          ((alone_steps && has_many) || stands_apart(line, rows))) ||
         (count >= min_telling_run && all(std::not_fn(&Numbers::runs_one_way)));
}

}  // namespace

bool resembles_axis(const CsvRecord& first, std::span<const CsvRecord> rows) {
  Numbers line{first.fields};
  // The last column may be the labels'.
  if (line.values.size() > min_telling_run && !line.runs_one_way())
    line = Numbers{std::span{first.fields}.first(first.fields.size() - 1)};
  std::vector<Numbers> below;
  for (const CsvRecord& row : rows.first(std::min(rows.size(), max_compared_rows))) {
    if (Numbers numbers{row.fields}; !numbers.values.empty()) below.push_back(std::move(numbers));
  }
  if (line.values.size() < 2 || below.empty()) return false;
  return are_years(line, below) ||
         (below.size() > 1 && line.runs_one_way() && is_unlike(line, below));
}

}  // namespace qferry::detail
