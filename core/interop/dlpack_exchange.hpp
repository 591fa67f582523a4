// What lies behind qferry/dlpack.hpp, for a front end that keeps a tensor's axes and its owner.
#pragma once

#include "core/runtime/tensor.hpp"
#include "qferry/dlpack.hpp"

namespace qferry::detail {

/// Takes no ownership.
[[nodiscard]] Tensor read_tensor(DLManagedTensorVersioned* managed);
[[nodiscard]] Tensor read_tensor(DLManagedTensor* managed);

/// The view has a buffer. `is_copy` tells the consumer that it alone has the memory.
[[nodiscard]] DLManagedTensorVersioned* export_tensor(const Tensor& tensor,
                                                      const std::optional<Stream>& consumer,
                                                      bool is_copy);
[[nodiscard]] DLManagedTensor* export_legacy_tensor(const Tensor& tensor,
                                                    const std::optional<Stream>& consumer);

}  // namespace qferry::detail
