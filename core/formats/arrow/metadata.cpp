#include "core/formats/arrow/metadata.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using Json = nlohmann::json;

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

}  // namespace

PandasIndex::PandasIndex(const ArrowSchema& table) {
  const std::string_view text = metadata_value(table.metadata, "pandas");
  // Taken as it goes by, because what follows may hold NaN, which Python writes and JSON lacks.
  bool has_index = false;
  bool is_next = false;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth == 1 && event == Json::parse_event_t::key) is_next = value == "index_columns";
    if (depth == 1 && event == Json::parse_event_t::array_end && is_next) {
      // A plain range is no column, and stands in the list as an object.
      has_index = true;
      for (const Json& name : value) {
        if (name.is_string()) names_.push_back(name);
      }
    }
    return true;
  };
  if (!text.empty() && Json::parse(text, watch, false).is_discarded() && !has_index)
    throw InvalidArgument{
        "pandas' metadata is not JSON, so it does not tell which columns are the index"};
}

bool PandasIndex::has(std::string_view name) const {
  return name.starts_with("__index_level_") || std::ranges::find(names_, name) != names_.end();
}

bool is_pandas_period(const ArrowSchema& column) {
  return metadata_value(column.metadata, "ARROW:extension:name") == "pandas.period";
}

std::optional<std::vector<TensorAxis>> permuted_axes(const ArrowSchema& column, std::int64_t size) {
  std::vector<TensorAxis> axes;
  if (metadata_value(column.metadata, "ARROW:extension:name") != "arrow.fixed_shape_tensor")
    return axes;
  std::vector<std::int64_t> order;
  std::vector<std::int64_t> shape;
  try {
    const Json json = Json::parse(metadata_value(column.metadata, "ARROW:extension:metadata"));
    if (json.contains("permutation") && !json["permutation"].is_null())
      json["permutation"].get_to(order);
    json.at("shape").get_to(shape);
  } catch (const Json::exception&) {
    return std::nullopt;
  }
  if (std::ranges::is_sorted(order)) return axes;

  // The shape is that of the stored axes, and the tensor's axis i is the stored one `order[i]`.
  std::vector<TensorAxis> stored;
  for (const std::int64_t length : shape) {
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
