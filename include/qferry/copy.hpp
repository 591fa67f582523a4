#pragma once

#include "qferry/completion.hpp"
#include "qferry/stream.hpp"
#include "qferry/view.hpp"

namespace qferry {

/// Queues a copy between views of one shape and type: an upload, a download, or a copy within or
/// between devices. Any strides work.
/// It returns at once, unless a view is of host memory whose owner it does not have. If `source` is
/// an Array of states, its status passes on.
/// Throws InvalidArgument, before anything is queued, for views that differ or overlap, for a bad
/// pointer, and for foreign memory of a device other than the stream's; OutOfMemory; DeviceError.
[[nodiscard]] QFERRY_API Completion copy_into(const Stream& stream, const ConstView& source,
                                              const View& target);

}  // namespace qferry
