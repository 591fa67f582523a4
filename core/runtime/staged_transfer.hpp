// Copies between the host and a GPU. Pageable memory goes through a staging lane in pieces, which
// the host's threads copy while earlier ones are on the bus.
#pragma once

#include <cstddef>
#include <functional>

#include "core/base/region.hpp"
#include "core/runtime/fence.hpp"

namespace qferry::detail {

/// The host's end of a copy. The other is row-major memory of the fence's device.
struct HostEnd {
  hal::Region memory;
  /// The call must be done with the memory when it returns.
  bool is_bare;
};

/// Told how many bytes are there for work queued next on the fence's stream.
using OnArrival = std::function<void(std::size_t)>;

/// What `on_arrival` queues overlaps the rest of the upload.
void queue_upload(Fence& fence, std::byte* target, const HostEnd& source,
                  const OnArrival& on_arrival = {});
void queue_download(Fence& fence, const HostEnd& target, const std::byte* source);

/// A copy within the host, in the order of any device's stream.
void queue_host_copy(const Stream& stream, const hal::Region& target, const hal::Region& source);

}  // namespace qferry::detail
