#pragma once

#include "core/formats/io/stored_bytes.hpp"

namespace qferry::detail {

/// What the largest record batch of an Arrow IPC file or stream takes once it is unpacked, with
/// the largest dictionary. Arrow's libraries tell that only by unpacking it, when the memory is
/// spent. For a damaged file it is a guess, and reading it will say why.
[[nodiscard]] std::size_t largest_ipc_batch(StoredBytes file, bool has_footer);

}  // namespace qferry::detail
