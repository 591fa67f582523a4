#pragma once

#include <cstddef>
#include <memory>

namespace qferry::detail {

/// What the machine has, or this process's control group allows if that is less.
[[nodiscard]] std::size_t total_host_bytes();
[[nodiscard]] std::size_t free_host_bytes();

/// Linux would grant a block that does not fit, and kill the process on its first use.
[[nodiscard]] bool fits_host(std::size_t bytes);
/// Aligned to 256 bytes, to be freed with free_host(). Null if it does not fit.
[[nodiscard]] void* try_allocate_host(std::size_t bytes);
void free_host(void* block) noexcept;
/// Null for 0 bytes. Throws OutOfMemory.
[[nodiscard]] std::shared_ptr<std::byte> allocate_host(std::size_t bytes);

}  // namespace qferry::detail
