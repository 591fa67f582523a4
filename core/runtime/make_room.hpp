#pragma once

#include "qferry/error.hpp"
#include "qferry/stream.hpp"

namespace qferry::detail {

/// Frees what we and the frameworks keep idle on a GPU. False if there is nothing to ask for.
[[nodiscard]] bool make_room(const Stream& stream, std::size_t bytes);

/// Gives what `allocate` does, which gets a second try if it throws OutOfMemory.
template <class Allocate>
auto making_room(const Stream& stream, const Allocate& allocate) {
  try {
    return allocate();
  } catch (const OutOfMemory& error) {
    if (!make_room(stream, error.requested_bytes())) throw;
  }
  return allocate();
}

}  // namespace qferry::detail
