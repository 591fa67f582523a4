#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "qferry/grid_build.hpp"
#include "qferry/io.hpp"

namespace qferry::cli {

/// Each command uses some of these.
struct GridRequest {
  std::vector<std::string> files;
  std::string output;
  bool as_json = false;
  GridCodec codec = GridCodec::none;
  GridReadOptions reading;
  std::size_t grid = 0;
  std::string device = "auto";
  std::string points;
  TableOptions table;
  std::string axis = "z";
  std::optional<std::int32_t> at;
  grid::Frame frame;
};

void run_grid_build(const GridRequest& request);
void run_grid_info(const GridRequest& request);
void run_grid_merge(const GridRequest& request);
void run_grid_select(const GridRequest& request);
void run_grid_sample(const GridRequest& request);
void run_grid_slice(const GridRequest& request);

/// The one grid that `request` names, on its device.
[[nodiscard]] GridStorage read_chosen_grid(const GridRequest& request);
/// Gives what `read` does, and names that grid and its file in what it throws.
[[nodiscard]] Array read_chosen_values(const GridRequest& request,
                                       const std::function<Array()>& read);

}  // namespace qferry::cli
