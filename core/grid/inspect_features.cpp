// The features in a grid's blind data: NanoVDB's channels, and fVDB's tensors.
#include <cstring>

#include "core/base/dtype.hpp"
#include "core/grid/inspect.hpp"

namespace qferry::nvdb {
namespace {

using Axes = std::vector<std::int64_t>;

Axes axes_of(ValueForm form) { return form.cols == 1 ? Axes{} : Axes{form.cols}; }

void find_channel(GridFacts& facts, const BlindEntry& entry, std::uint64_t begin) {
  std::optional<ValueForm> form = value_form(entry.type);
  if (entry.type == GridType::half) form = {DType::float16, 1};
  if (!form || entry.value_bytes != form->cols * size_of(form->dtype) ||
      begin % size_of(form->dtype) != 0)
    return;
  facts.channel = {begin, static_cast<std::int64_t>(entry.count), *form, true};
  facts.info.feature_axes = axes_of(*form);
}

std::optional<DType> real_type_named(std::string_view name) {
  for (std::size_t number = 0; number < detail::dtype_count; ++number) {
    const auto dtype = static_cast<DType>(number);
    if (name_of(dtype) == name && !detail::is_complex(dtype)) return dtype;
  }
  return std::nullopt;
}

/// Its data is the rank and the axes as int64, and then the rows if its name gives their type.
void find_tensor(GridFacts& facts, std::string_view type_name, std::uint64_t begin,
                 std::uint64_t bytes, const Fetch& fetch) {
  constexpr std::uint64_t max_rank = 64;
  if (bytes < 16 || begin % 8 != 0) return;
  const auto rank = load<std::uint64_t>(fetch(begin, 8));
  if (rank < 1 || rank > max_rank || 8 * (1 + rank) > bytes) return;
  Axes axes(rank);
  std::memcpy(axes.data(), fetch(begin + 8, 8 * rank), 8 * rank);
  const std::int64_t rows = axes.front();
  axes.erase(axes.begin());
  std::int64_t cols = 1;
  for (const std::int64_t axis : axes) {
    if (axis < 0 || __builtin_mul_overflow(cols, axis, &cols) || cols > INT32_MAX) return;
  }

  const GridType type = facts.header.type;
  if (!is_index(type)) {
    if (const auto form = value_form(type); form && form->cols == cols)
      facts.info.feature_axes = axes;
    return;
  }
  const std::optional<DType> dtype = real_type_named(type_name);
  if (!dtype || rows < 0 || !fits(8 * (1 + rank), rows, cols * size_of(*dtype), bytes)) return;
  facts.channel = {begin + 8 * (1 + rank), rows, {*dtype, cols}, false};
  facts.info.feature_axes = axes;
}

}  // namespace

std::optional<Axes> own_feature_axes(GridType type) {
  const std::optional<ValueForm> form = value_form(type);
  return form && !is_index(type) ? std::optional{axes_of(*form)} : std::nullopt;
}

void find_features(GridFacts& facts, const BlindEntry& entry, std::uint64_t begin,
                   std::uint64_t bytes, const Fetch& fetch) {
  if (facts.channel) return;
  const std::string_view name{entry.name.data(), strnlen(entry.name.data(), entry.name.size())};
  if (name.starts_with(fvdb_data_name)) {
    find_tensor(facts, name.substr(fvdb_data_name.size()), begin, bytes, fetch);
  } else if (entry.data_class == BlindEntry::channel_class && is_index(facts.header.type)) {
    find_channel(facts, entry, begin);
  }
}

}  // namespace qferry::nvdb
