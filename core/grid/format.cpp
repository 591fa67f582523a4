#include "core/hal/nvdb_format.hpp"

#include <string_view>

#include "core/base/text.hpp"

namespace qferry {
namespace {

using nvdb::ValueShape;

struct TypeFacts {
  std::string_view name;
  std::optional<ValueShape> value = std::nullopt;
  std::uint64_t leaf_bytes = 0;  // 0 for a leaf that holds its values as they are
};

constexpr ValueShape bit{1, 1, 1};
constexpr ValueShape word{4, 4, 4};
constexpr ValueShape long_word{8, 8, 8};
constexpr std::uint64_t bare_leaf = 96;
constexpr std::uint64_t leaf_of_bits(int bits) { return bare_leaf + bits * nvdb::leaf_voxels / 8; }

// In the order of GridType.
constexpr std::array<TypeFacts, 27> types{{
    {"Unknown"},
    {"float", word},
    {"double", long_word},
    {"int16", ValueShape{2, 2, 4}},
    {"int32", word},
    {"int64", long_word},
    {"Vec3f", ValueShape{12, 4, 4}},
    {"Vec3d", ValueShape{24, 8, 8}},
    {"Mask", bit, bare_leaf},
    {"Half"},
    {"uint32", word},
    {"bool", bit, leaf_of_bits(1)},
    {"RGBA8", word},
    {"Float4", word, leaf_of_bits(4)},
    {"Float8", word, leaf_of_bits(8)},
    {"Float16", word, leaf_of_bits(16)},
    {"FloatN", word, leaf_of_bits(1)},
    {"Vec4f", ValueShape{16, 4, 4}},
    {"Vec4d", ValueShape{32, 8, 8}},
    {"Index", long_word, bare_leaf},
    {"OnIndex", long_word, bare_leaf},
    {"IndexMask", long_word, leaf_of_bits(1)},
    {"OnIndexMask", long_word, leaf_of_bits(1)},
    {"PointIndex", long_word, leaf_of_bits(16)},
    {"Vec3u8"},
    {"Vec3u16"},
    {"uint8", ValueShape{1, 1, 4}},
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

std::optional<nvdb::TreeLayout> nvdb::tree_layout(GridType type) {
  const auto number = static_cast<std::size_t>(type);
  if (number >= types.size()) return std::nullopt;
  const auto& [name, value, special_leaf] = types.at(number);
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
