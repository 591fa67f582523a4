#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>

#include "cli/grid_command.hpp"
#include "cli/heat_map.hpp"
#include "qferry/error.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

/// A wider grid is drawn at every few voxels.
constexpr std::int64_t max_side = 4096;
constexpr std::string_view axis_names = "xyz";

std::vector<double> widened(const Array& values) {
  if (values.dtype() == DType::float32) {
    const HostArray host = values.to_host();
    return {host.values<float>().begin(), host.values<float>().end()};
  }
  // The library reads every other type, and joins it with a row of float64 as that.
  const Stream& stream = values.stream();
  const std::vector<double> zeros(values.shape().cols);
  const HostArray host =
      Array{stream, Jagged::join(stream, {values, host_view(std::span{zeros})}).rows}.to_host();
  return {host.values<double>().begin(), host.values<double>().end()};
}

/// Several components show as their length, and an index without features as 1.
std::vector<double> numbers_in(const Array& values, const GridInfo& info) {
  const auto [rows, cols] = values.shape();
  const std::vector<double> all = widened(values);
  const std::span parts{all};
  std::vector<double> numbers(rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const double part : parts.subspan(row * cols, cols))
      numbers[row] = cols == 1 ? part : std::hypot(numbers[row], part);
    if (!info.feature_axes) numbers[row] = numbers[row] != 0 ? 1 : 0;
  }
  return numbers;
}

}  // namespace

void run_grid_slice(const GridRequest& request) {
  const GridStorage grid = read_chosen_grid(request);
  const VoxelBox box = grid.info(0).box;
  const std::size_t normal = axis_names.find(request.axis);
  const std::size_t across = normal == 0 ? 1 : 0;
  const std::size_t up = normal == 2 ? 1 : 2;
  const auto extent = [&](std::size_t axis) {
    return std::int64_t{box.max.at(axis)} - box.min.at(axis) + 1;
  };
  const std::string place = text::concat(request.files.front(), ": grid ", request.grid);
  if (std::min({extent(0), extent(1), extent(2)}) < 1) {
    throw InvalidArgument{text::concat(place, " has no active voxels to draw")};
  }
  const std::int32_t at =
      request.at.value_or(std::midpoint(box.min.at(normal), box.max.at(normal)));
  if (at < box.min.at(normal) || at > box.max.at(normal)) {
    throw InvalidArgument{text::concat(place, " reaches from ", request.axis, " = ",
                                       box.min.at(normal), " to ", box.max.at(normal),
                                       ", so it has no slice at ", at)};
  }

  const std::int64_t step = (std::max(extent(across), extent(up)) - 1) / max_side + 1;
  const Shape shape{(extent(up) - 1) / step + 1, (extent(across) - 1) / step + 1};
  std::vector<std::array<std::int32_t, 3>> voxels(shape.rows * shape.cols, {at, at, at});
  for (std::int64_t i = 0; i < std::ssize(voxels); ++i) {
    voxels[i].at(across) = static_cast<std::int32_t>(box.min.at(across) + i % shape.cols * step);
    voxels[i].at(up) = static_cast<std::int32_t>(box.max.at(up) - i / shape.cols * step);
  }
  const Array values = read_chosen_values(request, [&] {
    return grid.lookup(grid.stream(), 0, host_view(voxels.front().data(), {std::ssize(voxels), 3}));
  });

  OutputFile file{request.output, 0};
  const std::string key =
      write_heat_map(file, numbers_in(values, grid.info(0)), shape, grid.info(0).is_level_set);
  file.commit();
  std::cerr << "Wrote " << request.output << ": " << request.axis << " = " << at << ", with "
            << axis_names[across] << " to the right and " << axis_names[up] << " up"
            << (step > 1 ? text::concat(", at steps of ", step, " voxels; ") : "; ") << key << '\n';
}

}  // namespace qferry::cli
