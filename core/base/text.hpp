#pragma once

#include "qferry/text.hpp"

namespace qferry::detail {

using text::comma_separated;
using text::concat;
using text::counted;
using text::describe;
using text::named;
using text::parse_whole;
using text::printable;
using text::readable_bytes;

/// The bytes of the character that `text` starts with, or 0 if that is not UTF-8.
[[nodiscard]] std::size_t character_bytes(std::string_view text);

}  // namespace qferry::detail
