#include "core/base/dtype.hpp"

#include <array>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry {
namespace {

struct Facts {
  std::string_view name;
  std::size_t size;
};

const Facts& facts_of(DType dtype) {
  static constexpr std::array<Facts, detail::dtype_count> in_enum_order{{{"int8", 1},
                                                                         {"int16", 2},
                                                                         {"int32", 4},
                                                                         {"int64", 8},
                                                                         {"uint8", 1},
                                                                         {"uint16", 2},
                                                                         {"uint32", 4},
                                                                         {"uint64", 8},
                                                                         {"float32", 4},
                                                                         {"float64", 8},
                                                                         {"complex64", 8},
                                                                         {"complex128", 16},
                                                                         {"bool", 1},
                                                                         {"float16", 2},
                                                                         {"bfloat16", 2}}};
  const auto index = static_cast<std::size_t>(dtype);
  if (index >= in_enum_order.size()) {
    throw InvalidArgument{detail::concat(index, " is not a value of DType")};
  }
  return in_enum_order[index];
}

}  // namespace

std::string_view name_of(DType dtype) { return facts_of(dtype).name; }
std::size_t size_of(DType dtype) { return facts_of(dtype).size; }

DType dtype_named(std::string_view name) {
  for (std::size_t index = 0; index < detail::dtype_count; ++index) {
    if (name_of(static_cast<DType>(index)) == name) return static_cast<DType>(index);
  }
  throw InvalidArgument{detail::concat("qferry has no element type ", name)};
}

void detail::require_dtype(DType actual, DType requested) {
  if (actual != requested) {
    throw InvalidArgument{
        concat("the array holds ", name_of(actual), ", not ", name_of(requested))};
  }
}

}  // namespace qferry
