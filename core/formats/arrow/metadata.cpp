#include "core/formats/arrow/metadata.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <iterator>
#include <numeric>
#include <utility>

#include "core/base/text.hpp"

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

std::vector<std::int64_t> json_numbers(std::string_view json, std::string_view key) {
  std::string items{json_list(json, key)};
  std::ranges::replace(items, ',', ' ');
  std::istringstream words{items};
  return {std::istream_iterator<std::int64_t>{words}, {}};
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

bool is_pandas_period(const abi::Schema& column) {
  return metadata_value(column.metadata, "ARROW:extension:name") == "pandas.period";
}

std::optional<std::vector<TensorAxis>> permuted_axes(const abi::Schema& column, std::int64_t size) {
  std::vector<TensorAxis> axes;
  if (metadata_value(column.metadata, "ARROW:extension:name") != "arrow.fixed_shape_tensor")
    return axes;
  const std::string_view json = metadata_value(column.metadata, "ARROW:extension:metadata");
  const std::vector<std::int64_t> order = json_numbers(json, "permutation");
  if (std::ranges::is_sorted(order)) return axes;

  // The shape is that of the stored axes, and the tensor's axis i is the stored one `order[i]`.
  std::vector<TensorAxis> stored;
  for (const std::int64_t length : json_numbers(json, "shape")) {
    if (length < 1 || size % length != 0) return std::nullopt;
    stored.push_back({length, size /= length});
  }
  std::vector<std::int64_t> each(stored.size());
  std::iota(each.begin(), each.end(), 0);
  if (size != 1 || !std::ranges::is_permutation(order, each)) return std::nullopt;
  for (const std::int64_t axis : order) axes.push_back(stored[axis]);
  return axes;
}

}  // namespace qferry::detail
