#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace qferry::test {

/// Makes a file of `input`, reads it, and uses each of its grids. False if the reader refuses it.
/// Anything else that goes wrong is thrown, or is for a sanitizer to see.
///
/// Most of a grid is empty tables, so the first byte chooses a good file and the rest are changes
/// to it: 3 bytes for a place where it is not all the same, and 1 for the new value. If the first
/// byte is 'N', `input` is the file itself.
bool exercise(std::span<const std::byte> input);

}  // namespace qferry::test
