// DLPack's numbers for element types and streams.
#pragma once

#include "core/hal/device.hpp"
#include "core/interop/dlpack_abi.hpp"

namespace qferry::detail {

[[nodiscard]] abi::ElementType element_type_of(DType dtype);
/// Throws InvalidArgument for a type that has no DType.
[[nodiscard]] DType dtype_of_element(abi::ElementType type);

/// `borrowed` for a handle, and unset for no stream. Throws InvalidArgument for a forbidden number.
[[nodiscard]] std::optional<StreamKind> kind_of_number(const hal::DeviceFacts& device,
                                                       dlpack::StreamNumber number);

}  // namespace qferry::detail
