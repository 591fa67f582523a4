#include "core/csv/axis.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace qferry::detail {
namespace {

constexpr std::size_t max_compared_rows = 64;
/// A row of this many values is sorted by chance once in 20,000.
constexpr std::size_t min_telling_run = 8;
/// Between the sizes of two things that are not of one kind.
constexpr double scale_gap = 4;

struct Numbers {
  explicit Numbers(const CsvRecord& record) {
    for (const std::string_view field : record.fields) {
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
  [[nodiscard]] bool could_be_years() const { return smallest >= 1800 && largest <= 2200; }

  std::vector<double> values;
  double smallest = HUGE_VAL;
  double largest = 0;
  std::size_t fractions = 0;
};

}  // namespace

bool resembles_axis(const CsvRecord& first, std::span<const CsvRecord> rows) {
  const Numbers line{first};
  const std::size_t count = line.values.size();
  if (count < 2 || !line.runs_one_way()) return false;
  std::vector<Numbers> below;
  for (const CsvRecord& row : rows.first(std::min(rows.size(), max_compared_rows))) {
    if (Numbers numbers{row}; !numbers.values.empty()) below.push_back(std::move(numbers));
  }
  const auto all = [&](auto test) { return std::ranges::all_of(below, test); };
  if (below.empty()) return false;
  const bool is_whole = line.fractions == 0;
  if (is_whole && line.could_be_years() && std::abs(line.values[1] - line.values[0]) <= 10 &&
      all(std::not_fn(&Numbers::could_be_years)))
    return true;
  if (count < 3 || below.size() < 2) return false;

  const auto is_smaller = [&](const Numbers& row) {
    return scale_gap * row.largest < line.smallest;
  };
  const auto is_larger = [&](const Numbers& row) {
    return scale_gap * line.largest < row.smallest;
  };
  const auto has_fractions = [](const Numbers& row) {
    return 2 * row.fractions > row.values.size();
  };
  return all(is_smaller) || (is_whole && all(has_fractions)) ||
         (line.steps_evenly() && all(is_larger) && all(std::not_fn(&Numbers::steps_evenly))) ||
         (count >= min_telling_run && all(std::not_fn(&Numbers::runs_one_way)));
}

}  // namespace qferry::detail
