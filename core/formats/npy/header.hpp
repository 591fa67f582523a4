// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/io/input_file.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  DType dtype = DType::float32;
  /// In the file. More than the type's for long doubles, which are read as doubles.
  std::size_t element_bytes = 4;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::int64_t> axes;
};

/// `file` stands at its start. Throws InvalidArgument.
[[nodiscard]] NpyHeader read_npy_header(InputFile& file);
/// All that precedes a row-major matrix. Its length is the same for any number of rows.
[[nodiscard]] std::string npy_preamble(Shape shape, DType dtype, bool as_vector);

}  // namespace qferry::detail
