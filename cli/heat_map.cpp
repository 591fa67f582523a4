#include "cli/heat_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "cli/png_file.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

using Ramp = std::array<Colour, 5>;

// Both can be read in grey and by the colour-blind. The first is five points of viridis.
constexpr Ramp rising{{{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
constexpr Ramp diverging{
    {{25, 70, 150}, {125, 175, 215}, {250, 250, 250}, {235, 150, 120}, {165, 20, 40}}};
constexpr Colour not_finite{128, 128, 128};
constexpr std::int64_t min_side = 512;

Colour colour_at(const Ramp& ramp, double fraction) {
  const double place = fraction * (ramp.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), ramp.size() - 2);
  Colour colour{};
  for (std::size_t i = 0; i < colour.size(); ++i) {
    colour.at(i) = static_cast<std::uint8_t>(std::lround(std::lerp(
        ramp.at(below).at(i), ramp.at(below + 1).at(i), place - static_cast<double>(below))));
  }
  return colour;
}

}  // namespace

std::string write_heat_map(OutputFile& file, std::span<const double> values, Shape shape,
                           bool is_signed) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  is_signed |= low < 0 && high > 0;
  if (is_signed) {
    high = std::max(-low, high);
    low = -high;
  }

  const std::int64_t zoom = std::max<std::int64_t>(1, min_side / std::max(shape.rows, shape.cols));
  const Shape picture{shape.rows * zoom, shape.cols * zoom};
  std::vector<Colour> pixels;
  pixels.reserve(picture.rows * picture.cols);
  for (std::int64_t row = 0; row < picture.rows; ++row) {
    for (const double value : values.subspan(row / zoom * shape.cols, shape.cols)) {
      // In halves, because the whole range may overflow.
      const double fraction =
          high / 2 > low / 2 ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
      pixels.insert(
          pixels.end(), zoom,
          std::isfinite(value) ? colour_at(is_signed ? diverging : rising, fraction) : not_finite);
    }
  }
  write_png(file, pixels, picture);
  if (low > high) return "no value is finite";
  const auto others = std::ranges::count_if(values, [](double x) { return !std::isfinite(x); });
  const std::string remark = others > 0 ? text::concat("; not finite: ", others) : "";
  if (low == high)
    return text::concat(others > 0 ? "all finite" : "all", " values are ", high, remark);
  return is_signed ? text::concat("blue is ", low, ", white 0 and red ", high, remark)
                   : text::concat("violet is ", low, " and yellow ", high, remark);
}

}  // namespace qferry::cli
