#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/grid_command.hpp"
#include "qferry/text.hpp"

namespace qferry::cli {
namespace {

using Json = nlohmann::ordered_json;
using text::concat;

bool is_empty(const VoxelBox& box) {
  return box.max[0] < box.min[0] || box.max[1] < box.min[1] || box.max[2] < box.min[2];
}

const char* checksum_of(const GridInfo& info) {
  return std::array{"off", "head", "full"}.at(static_cast<std::size_t>(info.checksum));
}

Json json_of(std::size_t index, const GridInfo& info) {
  return {{"index", index},
          {"name", info.name},
          {"type", name_of(info.type)},
          {"active_voxels", info.active_voxels},
          {"bytes", info.bytes},
          {"index_bbox", is_empty(info.box) ? Json{} : Json::array({info.box.min, info.box.max})},
          {"voxel_size", info.voxel_size},
          {"version", info.version},
          {"checksum", checksum_of(info)}};
}

std::vector<std::string> table_row(std::size_t index, const GridInfo& info) {
  const auto corner = [](const auto& at) {
    return concat('[', at[0], ", ", at[1], ", ", at[2], ']');
  };
  const auto [x, y, z] = info.voxel_size;
  return {concat(index),
          name_of(info.type),
          concat(info.active_voxels),
          text::readable_bytes(info.bytes),
          is_empty(info.box) ? "none" : concat(corner(info.box.min), " to ", corner(info.box.max)),
          x == y && y == z ? concat(x) : concat(x, " x ", y, " x ", z),
          info.version,
          checksum_of(info),
          concat('"', text::printable(info.name), '"')};
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      std::cout << row[i] << std::string(widths[i] - row[i].size() + 2, ' ');
    }
    std::cout << row.back() << '\n';
  }
}

}  // namespace

void run_grid_info(const GridRequest& request) {
  const GridStorage storage =
      GridStorage::read(Stream{Device::cpu()}, request.files.front(), request.reading);
  if (request.as_json) {
    Json list = Json::array();
    for (std::size_t i = 0; i < storage.size(); ++i) list.push_back(json_of(i, storage.info(i)));
    // In ASCII, because a name may be any bytes, and this may be a terminal.
    std::cout << list.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
    return;
  }
  std::vector<std::vector<std::string>> rows{{"Grid", "Type", "Active voxels", "Size", "Index box",
                                              "Voxel size", "Version", "Checksum", "Name"}};
  for (std::size_t i = 0; i < storage.size(); ++i) rows.push_back(table_row(i, storage.info(i)));
  print_table(rows);
}

}  // namespace qferry::cli
