// Compressed files and archives, as the bytes that they hold.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace qferry::detail {

/// Gives fewer bytes than asked only at the end.
using ByteSource = std::function<std::size_t(char*, std::size_t)>;

/// Enough of a file's start to tell how it is packed.
inline constexpr std::size_t packing_magic_bytes = 265;

/// What the bytes hold, which are `start` and then those of `rest`. Null if they are not packed.
/// It and the result throw InvalidArgument for damage, and for an archive of several files.
[[nodiscard]] ByteSource unpacked(const std::string& start, const ByteSource& rest);

}  // namespace qferry::detail
