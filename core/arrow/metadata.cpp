#include "core/arrow/metadata.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <utility>

#include "core/runtime/text.hpp"

namespace qferry::detail {
namespace {

/// Metadata is a count, and then keys and values that each follow their length.
std::string_view metadata_value(const char* metadata, std::string_view key) {
  const auto take_length = [&] {
    std::int32_t length = 0;
    std::memcpy(&length, std::exchange(metadata, metadata + sizeof length), sizeof length);
    return static_cast<std::size_t>(length);
  };
  const auto take_text = [&] {
    const std::size_t length = take_length();
    return std::string_view{std::exchange(metadata, metadata + length), length};
  };
  for (std::size_t left = metadata != nullptr ? take_length() : 0; left > 0; --left) {
    const bool is_it = take_text() == key;
    if (const std::string_view value = take_text(); is_it) return value;
  }
  return {};
}

/// The items of the list under `key`, up to any that is an object.
std::string_view json_list(std::string_view json, std::string_view key) {
  json.remove_prefix(std::min(json.size(), json.find(concat('"', key, '"'))));
  json.remove_prefix(std::min(json.size(), json.find_first_not_of(": ", key.size() + 2)));
  if (!json.starts_with('[')) return {};
  std::size_t end = 1;
  for (bool is_quoted = false; end < json.size(); end += json[end] == '\\' ? 2 : 1) {
    is_quoted ^= json[end] == '"';
    if (!is_quoted && (json[end] == ']' || json[end] == '{')) break;
  }
  return json.substr(1, end - 1);
}

/// UTF-8 as Python's json module writes it.
std::string json_string(std::string_view text) {
  constexpr std::string_view special = "\"\\\b\f\n\r\t";
  std::string json = "\"";
  const auto add_unit = [&](unsigned unit) {
    std::array<char, 16> escape{};
    json.append(escape.data(), std::snprintf(escape.data(), escape.size(), "\\u%04x", unit));
  };
  for (std::size_t at = 0; at < text.size();) {
    const char lead = text[at++];
    const int length = std::countl_one(static_cast<unsigned char>(lead));
    unsigned code = static_cast<unsigned char>(lead) & (0xFFU >> length);
    for (int i = 1; i < length && at < text.size(); ++i) code = code << 6 | (text[at++] & 0x3FU);
    if (const std::size_t found = special.find(lead); found != std::string_view::npos) {
      json += {'\\', "\"\\bfnrt"[found]};
    } else if (code >= ' ' && code <= '~') {
      json += lead;
    } else {
      if (code > 0xFFFF) add_unit(0xD7C0 + (code >> 10));
      add_unit(code > 0xFFFF ? 0xDC00 + (code & 0x3FF) : code);
    }
  }
  return json + '"';
}

}  // namespace

// A plain range is no column, and stands in the list as an object.
PandasIndex::PandasIndex(const abi::Schema& table)
    : names_{json_list(metadata_value(table.metadata, "pandas"), "index_columns")} {}

bool PandasIndex::has(std::string_view name) const {
  return name.starts_with("__index_level_") ||
         (!names_.empty() && names_.find(json_string(name)) != std::string_view::npos);
}

std::optional<std::string> misleading_extension(const abi::Schema& column) {
  const std::string_view name = metadata_value(column.metadata, "ARROW:extension:name");
  if (name == "pandas.period") return "dates or times";
  if (name != "arrow.fixed_shape_tensor") return std::nullopt;
  std::string axes{
      json_list(metadata_value(column.metadata, "ARROW:extension:metadata"), "permutation")};
  std::erase(axes, ' ');
  std::string in_order;
  for (int axis = 0; in_order.size() < axes.size(); ++axis)
    in_order += concat(axis > 0 ? "," : "", axis);
  if (axes == in_order) return std::nullopt;
  return "tensors with permuted axes";
}

}  // namespace qferry::detail
