// Python names streams by number, anew in each call. Giving each the same Stream every time spares
// the library from ordering a stream with itself. All of this needs the GIL.
#pragma once

#include <cstdint>

#include "python/src/interpreter.hpp"
#include "qferry/stream.hpp"

namespace qferry::python {

/// A new stream, which stays alive if its handle is borrowed later.
[[nodiscard]] Stream new_stream(Device device);

/// The stream for work that has no other.
[[nodiscard]] Stream own_stream(Device device);

/// Ends the work on this thread's own CPU stream, so that a child can use its arrays.
void settle_before_fork();

/// `number` is a handle, or DLPack's number for a default stream, or 0 for the legacy one.
/// `owner` is the object that keeps it alive, or None.
[[nodiscard]] Stream borrow_stream(Device device, std::intptr_t number, nb::handle owner);

}  // namespace qferry::python
