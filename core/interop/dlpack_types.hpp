// DLPack's numbers for element types.
#pragma once

#include "core/interop/dlpack_abi.hpp"
#include "qferry/dtype.hpp"

namespace qferry::detail {

[[nodiscard]] DLDataType data_type_of(DType dtype);
/// Throws InvalidArgument for a type that has no DType.
[[nodiscard]] DType dtype_of_data(DLDataType type);

}  // namespace qferry::detail
