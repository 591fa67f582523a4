#include "core/formats/arrow/schema.hpp"

#include <array>
#include <string_view>

#include "core/base/text.hpp"

namespace qferry::detail {
namespace {

using Kind = ArrowType::Kind;

constexpr std::string_view plain_codes = "csilCSILefg";
constexpr std::array plain_types{DType::int8,    DType::int16,   DType::int32,  DType::int64,
                                 DType::uint8,   DType::uint16,  DType::uint32, DType::uint64,
                                 DType::float16, DType::float32, DType::float64};

ArrowType unreadable(std::string description) { return {.description = std::move(description)}; }

/// "precision,scale" or "precision,scale,bits".
ArrowType decimal_type(std::string_view parameters) {
  parameters.remove_prefix(parameters.find(',') + 1);
  const std::size_t comma = parameters.find(',');
  const auto scale = parse_whole<int>(parameters.substr(0, comma));
  const int bits = comma == std::string_view::npos
                       ? 128
                       : parse_whole<int>(parameters.substr(comma + 1)).value_or(0);
  if (!scale || bits % 32 != 0 || bits < 32 || bits > 256)
    return unreadable("decimals of an unknown form");
  return {.kind = Kind::decimal, .size = bits / 8, .scale = *scale};
}

ArrowType type_of(const ArrowSchema& schema) {
  if (is_pandas_period(schema)) return unreadable("dates or times");
  const std::string_view format = schema.format;
  if (const std::size_t code = plain_codes.find(format);
      format.size() == 1 && code != std::string_view::npos) {
    if (schema.dictionary == nullptr) return {Kind::plain, plain_types.at(code)};
    ArrowType values = type_of(*schema.dictionary);
    if (!values.inner.empty()) return unreadable("a dictionary of lists");
    return {.kind = Kind::dictionary, .dtype = plain_types.at(code), .inner = {std::move(values)}};
  }
  if (format == "b") return {Kind::bit};
  if (format == "n") return {Kind::nothing};
  if (format.starts_with("d:")) return decimal_type(format.substr(2));
  if (format == "u" || format == "z") return {.kind = Kind::text, .size = 4, .description = "text"};
  if (format == "U" || format == "Z") return {.kind = Kind::text, .size = 8, .description = "text"};
  if (format == "vu" || format == "vz") return {.kind = Kind::text_view, .description = "text"};
  if (format == "+l" || format == "+L") {
    return {.kind = Kind::list,
            .size = format == "+l" ? 4 : 8,
            .inner = {type_of(*schema.children[0])}};
  }
  if (format.starts_with("+w:")) {
    ArrowType list{.kind = Kind::fixed_list,
                   .size = parse_whole<std::int64_t>(format.substr(3)).value_or(0),
                   .inner = {type_of(*schema.children[0])}};
    auto axes = permuted_axes(schema, list.size);
    if (!axes || (!axes->empty() && list.inner[0].is_list()))
      return unreadable("tensors of an unknown form");
    list.axes = *std::move(axes);
    return list;
  }
  if (format == "+r") {
    ArrowType values = type_of(*schema.children[1]);
    if (values.is_list()) return unreadable("runs of lists");
    return {.kind = Kind::runs,
            .dtype = type_of(*schema.children[0]).dtype,
            .inner = {std::move(values)}};
  }
  if (format.starts_with('t')) return unreadable("dates or times");
  if (format == "+s") return unreadable("structs");
  return unreadable(concat("Arrow's type '", format, '\''));
}

}  // namespace

bool ArrowType::is_text() const {
  return !is_list() && (leaf().kind == Kind::text || leaf().kind == Kind::text_view);
}

std::optional<DType> ArrowType::number_type() const {
  switch (leaf().kind) {
    case Kind::plain: return leaf().dtype;
    case Kind::decimal: return DType::float64;
    case Kind::bit:
    case Kind::nothing: return DType::boolean;
    default: return std::nullopt;
  }
}

ArrowColumns columns_of(const ArrowSchema& schema) {
  const auto name_in = [](const ArrowSchema& column) {
    return column.name != nullptr ? column.name : "";
  };
  if (std::string_view{schema.format} != "+s") return {{"0"}, {type_of(schema)}, {}, true};
  ArrowColumns columns;
  const PandasIndex index{schema};
  for (std::int64_t i = 0; i < schema.n_children; ++i) {
    const std::string& name = columns.names.emplace_back(name_in(*schema.children[i]));
    columns.types.push_back(type_of(*schema.children[i]));
    if (index.has(name)) columns.index.push_back(static_cast<std::size_t>(i));
  }
  return columns;
}

}  // namespace qferry::detail
