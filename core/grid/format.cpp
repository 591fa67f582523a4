#include "core/hal/nvdb_format.hpp"

#include <cmath>
#include <string_view>

#include "core/base/text.hpp"

namespace qferry {
namespace {

using nvdb::ValueShape;

struct TypeFacts {
  std::string_view name;
  std::optional<ValueShape> value = std::nullopt;
  std::optional<nvdb::ValueForm> form = std::nullopt;
  std::uint64_t leaf_bytes = 0;  // 0 for a leaf that holds its values as they are
};

constexpr ValueShape bit{1, 1, 1};
constexpr ValueShape word{4, 4, 4};
constexpr ValueShape long_word{8, 8, 8};
constexpr std::uint64_t bare_leaf = 96;
constexpr std::uint64_t leaf_of_bits(int bits) { return bare_leaf + bits * nvdb::leaf_voxels / 8; }

constexpr ValueShape short_word{2, 2, 4};
constexpr nvdb::ValueForm one_float{DType::float32, 1};
constexpr nvdb::ValueForm one_index{DType::int64, 1};

// In the order of GridType.
constexpr std::array<TypeFacts, 27> types{{
    {"Unknown"},
    {"float", word, one_float},
    {"double", long_word, {{DType::float64, 1}}},
    {"int16", short_word, {{DType::int16, 1}}},
    {"int32", word, {{DType::int32, 1}}},
    {"int64", long_word, {{DType::int64, 1}}},
    {"Vec3f", ValueShape{12, 4, 4}, {{DType::float32, 3}}},
    {"Vec3d", ValueShape{24, 8, 8}, {{DType::float64, 3}}},
    {"Mask", bit, std::nullopt, bare_leaf},
    {"Half", short_word, one_float},
    {"uint32", word, {{DType::uint32, 1}}},
    {"bool", bit, std::nullopt, leaf_of_bits(1)},
    {"RGBA8", word, {{DType::uint8, 4}}},
    {"Float4", word, one_float, leaf_of_bits(4)},
    {"Float8", word, one_float, leaf_of_bits(8)},
    {"Float16", word, one_float, leaf_of_bits(16)},
    {"FloatN", word, one_float, leaf_of_bits(1)},
    {"Vec4f", ValueShape{16, 4, 4}, {{DType::float32, 4}}},
    {"Vec4d", ValueShape{32, 8, 8}, {{DType::float64, 4}}},
    {"Index", long_word, one_index, bare_leaf},
    {"OnIndex", long_word, one_index, bare_leaf},
    {"IndexMask", long_word, one_index, leaf_of_bits(1)},
    {"OnIndexMask", long_word, one_index, leaf_of_bits(1)},
    {"PointIndex", long_word, std::nullopt, leaf_of_bits(16)},
    {"Vec3u8"},
    {"Vec3u16"},
    {"uint8", ValueShape{1, 1, 4}, {{DType::uint8, 1}}},
}};

}  // namespace

std::string name_of(GridType type) {
  const auto number = static_cast<std::size_t>(type);
  return number < types.size() ? std::string{types.at(number).name}
                               : detail::concat("type ", number);
}

std::string nvdb::version_text(std::uint32_t version) {
  return detail::concat(version >> 21, '.', version >> 10 & 0x7ff, '.', version & 0x3ff);
}

std::array<double, 3> nvdb::voxel_size_of(const Map<double>& map) {
  const auto length = [&](int axis) {
    return std::hypot(map.matrix[axis], map.matrix[3 + axis], map.matrix[6 + axis]);
  };
  return {length(0), length(1), length(2)};
}

std::optional<nvdb::ValueForm> nvdb::value_form(GridType type) {
  const auto number = static_cast<std::size_t>(type);
  return number < types.size() ? types.at(number).form : std::nullopt;
}

std::optional<nvdb::TreeLayout> nvdb::tree_layout(GridType type) {
  const auto number = static_cast<std::size_t>(type);
  if (number >= types.size()) return std::nullopt;
  const auto& [name, value, form, special_leaf] = types.at(number);
  if (!value) return std::nullopt;
  const std::uint64_t leaf_bytes =
      special_leaf != 0 ? special_leaf : leaf_values(*value) + leaf_voxels * value->bytes;
  return TreeLayout{RootLayout{*value},
                    {*value, upper_axis_bits},
                    {*value, lower_axis_bits},
                    leaf_bytes,
                    type == GridType::fpn ? leaf_of_bits(16) : leaf_bytes};
}

}  // namespace qferry
