// The C interface's arguments, as the library's own types. Each function throws InvalidArgument,
// in the terms that a C caller has used.
#pragma once

#include "qferry/cholesky.hpp"
#include "qferry/encoding.hpp"

namespace qferry::detail::c {

[[nodiscard]] Stream stream_of(const char* device, void* handle);
[[nodiscard]] Encoding encoding_of(const char* text);
[[nodiscard]] DType dtype_of(int type, const char* name);
[[nodiscard]] Triangle triangle_of(char uplo);
[[nodiscard]] bool is_fortran(char order);

struct Size {
  const char* name;
  std::int64_t value;
};

/// `count` matrices, each `lines` runs of `length` elements.
struct Block {
  const char* name;
  const void* data;
  DType dtype;
  Size length;
  Size lines;
  Size lead;
  Size count = {"count", 1};
  Size stride = {"stride", 0};
};

/// In the memory of the stream's device. Each line is a column.
[[nodiscard]] MatricesState matrices_of(const Stream& stream, const Block& block);

/// One matrix, whose block is described as if it were column-major.
[[nodiscard]] ViewState table_of(const Stream& stream, Block block, bool by_columns);

/// A column of `count` results, in the device's memory or the host's.
[[nodiscard]] ViewState results_of(const Stream& stream, const char* name, void* data, DType dtype,
                                   std::int64_t count);

}  // namespace qferry::detail::c
