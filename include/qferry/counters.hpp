#pragma once

#include <cstdint>

namespace qferry {

/// What qferry has moved and holds on one device. Later releases may append fields.
struct Counters {
  // Totals since the process started. A transfer counts when it is queued.
  std::uint64_t bytes_uploaded = 0;
  std::uint64_t bytes_downloaded = 0;
  /// Within the device, or within the host on one of the device's streams.
  std::uint64_t bytes_copied = 0;
  std::uint64_t bytes_from_peers = 0;
  /// Blocks taken from the memory resource.
  std::uint64_t allocations = 0;
  /// Blocks that the driver had to pin, for want of an idle one.
  std::uint64_t pinned_allocations = 0;

  // Held now.
  /// By arrays and device buffers.
  std::uint64_t allocated_bytes = 0;
  /// By qferry's own pool, for reuse, with the exported blocks that wait for their readers.
  std::uint64_t idle_pool_bytes = 0;
  /// By pinned buffers and containers, and for their reuse.
  std::uint64_t pinned_bytes = 0;
  std::uint64_t idle_pinned_bytes = 0;
  /// For transfers of pageable memory.
  std::uint64_t staging_bytes = 0;
};

}  // namespace qferry
