#include "core/pipeline/points.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/text.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/layout.hpp"

namespace qferry::detail {
namespace {

constexpr std::size_t no_axis = 3;

/// The axis whose letter is a word by itself, as in "Y", "pos_y" and "y [m]".
std::size_t axis_in(std::string_view name, std::string_view letters) {
  const auto is_letter = [&](std::size_t at) {
    return at < name.size() && std::isalpha(static_cast<unsigned char>(name[at])) != 0;
  };
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::size_t axis = letters.find(static_cast<char>(name[at] | 0x20));
    if (axis < no_axis && is_letter(at) && !is_letter(at - 1) && !is_letter(at + 1)) return axis;
  }
  return no_axis;
}

/// Each column's axis, if the names differ only in that letter, as "posY", "posX" and "posZ" do.
std::optional<std::array<std::size_t, 3>> axes_by_difference(
    const std::vector<std::string>& names) {
  const auto at = std::ranges::mismatch(names[0], names[1]).in1 - names[0].begin();
  std::array<std::size_t, 3> axes{};
  for (std::size_t i = 0; i < 3; ++i) {
    if (names[i].size() != names[0].size() || at == std::ssize(names[0])) return std::nullopt;
    axes.at(i) = axis_in(names[i].substr(at, 1), "xyz");
  }
  return axes;
}

std::array<std::size_t, 3> axes_of(const std::vector<std::string>& names) {
  constexpr std::array<std::size_t, 3> in_order{0, 1, 2};
  const auto by_words = [&](std::string_view letters) {
    return std::array{axis_in(names[0], letters), axis_in(names[1], letters),
                      axis_in(names[2], letters)};
  };
  const auto named = by_words("xyz");
  for (const auto& axes : {named, by_words("ijk"), axes_by_difference(names).value_or(named)}) {
    if (std::ranges::is_permutation(axes, in_order)) return axes;
  }
  for (const std::size_t i : in_order) {
    if (named.at(i) == no_axis || named.at(i) == i) continue;
    throw InvalidArgument{
        concat("the columns ", comma_separated(names),
               " are not x, y and z in order; rename them, or choose them in that order")};
  }
  return in_order;
}

}  // namespace

void order_axes(WholeTable& table, const std::string& name, const TableOptions& options) {
  ViewState& points = table.rows.samples;
  if (const std::int64_t columns = points.shape.cols; columns != 3) {
    const char* advice =
        options.spelling == Spelling::flags ? "; choose three with --columns" : "; pass only three";
    throw InvalidArgument{
        named(name, concat("points are rows of x, y and z, but it has ", counted(columns, "column"),
                           columns > 3 ? advice : ""))};
  }
  if (table.layout.names.size() != 3 || !options.columns.empty()) return;
  const auto axes = axes_of(table.layout.names);
  if (std::ranges::is_sorted(axes)) return;
  const ViewState ordered = allocate_rows(points.shape, points.dtype, std::nullopt);
  for (std::int64_t column = 0; column < 3; ++column) {
    convert(slice_columns(ordered, static_cast<std::int64_t>(axes.at(column)), 1),
            slice_columns(points, column, 1));
  }
  points = ordered;
}

}  // namespace qferry::detail
