#include "core/formats/npy/header.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t max_header_bytes = std::size_t{1} << 20;
constexpr std::size_t max_npy_axes = 64;

constexpr std::array<std::pair<std::string_view, DType>, 14> type_codes{
    {{"i1", DType::int8},
     {"i2", DType::int16},
     {"i4", DType::int32},
     {"i8", DType::int64},
     {"u1", DType::uint8},
     {"b1", DType::boolean},
     {"u2", DType::uint16},
     {"u4", DType::uint32},
     {"u8", DType::uint64},
     {"f2", DType::float16},
     {"f4", DType::float32},
     {"f8", DType::float64},
     {"c8", DType::complex64},
     {"c16", DType::complex128}}};

[[noreturn]] void refuse_header(std::string_view cause) {
  throw InvalidArgument{concat("the .npy header is damaged: ", cause)};
}

std::string read_exactly(InputFile& file, std::size_t bytes) {
  std::string text = file.read_text(bytes);
  if (text.size() < bytes) throw InvalidArgument{"the file is truncated in its header"};
  return text;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\n")));
  return text.substr(0, text.find_last_not_of(" \t\n") + 1);
}

/// The header is a Python dict with three known keys. Gives the text from a key's value on.
std::string_view value_of(std::string_view dict, std::string_view key) {
  const std::size_t at =
      std::min(dict.find(concat('\'', key, '\'')), dict.find(concat('"', key, '"')));
  const std::size_t colon = dict.find(':', at);
  if (colon == std::string_view::npos) refuse_header(concat("it has no ", key));
  return trimmed(dict.substr(colon + 1));
}

void parse_type(std::string_view value, NpyHeader& header) {
  if (value.starts_with('[')) {
    throw InvalidArgument{"the array holds records; save a plain array of numbers"};
  }
  const std::size_t end = value.find_first_of("'\"", 1);
  if (value.find_first_of("'\"") != 0 || end == std::string_view::npos) {
    refuse_header("descr is not a string");
  }
  const std::string_view descr = value.substr(1, end - 1);
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  header.big_endian = descr.starts_with('>');
  if (sizeof(long double) == 16 && (code == "f16" || code == "c32")) {
    header.dtype = code == "f16" ? DType::float64 : DType::complex128;
    header.element_bytes = 2 * size_of(header.dtype);
    return;
  }
  const auto* known = std::find_if(type_codes.begin(), type_codes.end(),
                                   [&](const auto& entry) { return entry.first == code; });
  if (known == type_codes.end()) {
    throw InvalidArgument{concat("the element type '", descr.substr(0, 20),
                                 "' is not supported; save an array of numbers")};
  }
  header.dtype = known->second;
  header.element_bytes = size_of(header.dtype);
}

std::vector<std::int64_t> parse_axes(std::string_view value) {
  const std::size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos)
    refuse_header("shape is not a tuple");
  std::vector<std::int64_t> axes;
  for (std::string_view rest = trimmed(value.substr(1, end - 1)); !rest.empty();) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    std::string_view number = trimmed(rest.substr(0, comma));
    if (number.ends_with('L')) number.remove_suffix(1);  // Python 2
    const std::int64_t length = parse_whole<std::int64_t>(number).value_or(-1);
    if (length < 0) refuse_header("an axis's length is not a count, or overflows");
    if (axes.size() == max_npy_axes) refuse_header("the shape has more axes than NumPy allows");
    axes.push_back(length);
    rest = trimmed(rest.substr(std::min(comma + 1, rest.size())));
  }
  return axes;
}

}  // namespace

NpyHeader read_npy_header(InputFile& file) {
  const int version =
      static_cast<unsigned char>(read_exactly(file, npy_magic.size() + 2)[npy_magic.size()]);
  if (version < 1 || version > 3) {
    throw InvalidArgument{concat(".npy version ", version, " is not supported; 1 to 3 are")};
  }
  std::size_t length = 0;
  const std::string length_bytes = read_exactly(file, version == 1 ? 2 : 4);
  length_bytes.copy(reinterpret_cast<char*>(&length), length_bytes.size());
  if (length > max_header_bytes) refuse_header("it claims to be longer than 1 MiB");
  const std::string dict = read_exactly(file, length);

  NpyHeader header;
  parse_type(value_of(dict, "descr"), header);
  const std::string_view order = value_of(dict, "fortran_order");
  header.fortran_order = order.starts_with("True");
  if (!header.fortran_order && !order.starts_with("False")) {
    refuse_header("fortran_order is neither True nor False");
  }
  header.axes = parse_axes(value_of(dict, "shape"));
  return header;
}

std::string npy_preamble(Shape shape, DType dtype, bool as_vector) {
  const auto* known = std::find_if(type_codes.begin(), type_codes.end(),
                                   [&](const auto& entry) { return entry.second == dtype; });
  if (known == type_codes.end()) {
    throw InvalidArgument{concat("a .npy file cannot hold ", name_of(dtype))};
  }
  std::string dict = concat("{'descr': '", size_of(dtype) == 1 ? '|' : '<', known->first,
                            "', 'fortran_order': False, 'shape': (", shape.rows,
                            as_vector ? "," : concat(", ", shape.cols), "), }");
  constexpr std::size_t preamble_bytes = 128;
  dict.resize(preamble_bytes - npy_magic.size() - 5, ' ');
  dict.push_back('\n');
  return concat(npy_magic, '\1', '\0', static_cast<char>(dict.size() & 0xff),
                static_cast<char>(dict.size() >> 8), dict);
}

}  // namespace qferry::detail
