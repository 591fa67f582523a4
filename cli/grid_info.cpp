#include <algorithm>
#include <charconv>
#include <cmath>
#include <iostream>

#include "cli/grid_command.hpp"
#include "core/grid/batch.hpp"
#include "core/grid/checksum.hpp"
#include "core/runtime/internals.hpp"

namespace qferry::cli {
namespace {

using detail::concat;

/// As a JSON string, which is also safe on a terminal. A name may be any bytes.
std::string quote(std::string_view name) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "\"";
  while (!name.empty()) {
    const auto byte = static_cast<unsigned char>(name.front());
    const std::size_t count = detail::character_bytes(name);
    if (count == 0 || byte < 0x20 || byte == 0x7f) {
      text += concat("\\u00", digits[byte >> 4], digits[byte & 15]);
    } else {
      text.append(byte == '"' || byte == '\\' ? "\\" : "").append(name.substr(0, count));
    }
    name.remove_prefix(std::max<std::size_t>(count, 1));
  }
  return text + '"';
}

template <class Number>
std::string list_of(const std::array<Number, 3>& numbers) {
  std::vector<std::string> texts;
  for (const Number number : numbers) {
    std::array<char, 32> digits{};
    std::to_chars(digits.begin(), digits.end(), number);
    texts.emplace_back(std::isfinite(number) ? digits.data() : "null");
  }
  return concat('[', detail::comma_separated(texts), ']');
}

bool is_empty(const VoxelBox& box) {
  return box.max[0] < box.min[0] || box.max[1] < box.min[1] || box.max[2] < box.min[2];
}

std::string_view checksum_of(const nvdb::Header& header) {
  return nvdb::has_tail(header) ? "full" : nvdb::has_head(header) ? "head" : "off";
}

void print_json(std::size_t index, const nvdb::GridFacts& facts) {
  const GridInfo& info = facts.info;
  const std::string box =
      is_empty(info.box) ? "null"
                         : concat('[', list_of(info.box.min), ", ", list_of(info.box.max), ']');
  std::cout << R"(  {"index": )" << index << R"(, "name": )" << quote(info.name) << R"(, "type": )"
            << quote(name_of(info.type)) << R"(, "active_voxels": )" << info.active_voxels
            << R"(, "bytes": )" << info.bytes << R"(, "index_bbox": )" << box
            << R"(, "voxel_size": )" << list_of(info.voxel_size) << R"(, "version": )"
            << quote(nvdb::version_text(facts.header.version)) << R"(, "checksum": )"
            << quote(checksum_of(facts.header)) << '}';
}

std::vector<std::string> table_row(std::size_t index, const nvdb::GridFacts& facts) {
  const GridInfo& info = facts.info;
  const auto [x, y, z] = info.voxel_size;
  return {
      concat(index),
      name_of(info.type),
      concat(info.active_voxels),
      detail::readable_bytes(info.bytes),
      is_empty(info.box) ? "none" : concat(list_of(info.box.min), " to ", list_of(info.box.max)),
      x == y && y == z ? concat(x) : concat(x, " x ", y, " x ", z),
      nvdb::version_text(facts.header.version),
      std::string{checksum_of(facts.header)},
      quote(info.name)};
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
  const auto& grids = detail::Internals::state(storage)->grids;
  if (request.as_json) {
    std::cout << '[';
    for (std::size_t i = 0; i < grids.size(); ++i) {
      std::cout << (i == 0 ? "\n" : ",\n");
      print_json(i, *grids[i].facts);
    }
    std::cout << "\n]\n";
    return;
  }
  std::vector<std::vector<std::string>> rows{{"Grid", "Type", "Active voxels", "Size", "Index box",
                                              "Voxel size", "Version", "Checksum", "Name"}};
  for (std::size_t i = 0; i < grids.size(); ++i) rows.push_back(table_row(i, *grids[i].facts));
  print_table(rows);
}

}  // namespace qferry::cli
