#include "core/runtime/staged_transfer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <vector>

#include "core/base/host_copy.hpp"
#include "core/base/thread_pool.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/staging.hpp"

namespace qferry::detail {
namespace {

using hal::Region;

constexpr std::size_t min_pieces = 8;  // fewer would spend too long filling the pipeline

struct Piece {
  Region host;
  std::size_t offset;  // in the device's memory
};

/// Whole rows where one fits a slot, and else parts of a row.
std::vector<Piece> split(Region host) {
  if (host.is_row_major()) host = Region::of_bytes(host.data, host.bytes());
  const std::size_t piece_bytes =
      std::clamp(std::bit_floor(host.bytes() / min_pieces), small_slot_bytes, large_slot_bytes);
  const std::int64_t elements = static_cast<std::int64_t>(piece_bytes) / host.element_bytes;
  const std::int64_t rows = std::max<std::int64_t>(1, elements / host.cols);
  std::vector<Piece> pieces;
  for (std::int64_t row = 0; row < host.rows; row += rows) {
    for (std::int64_t col = 0; col < host.cols; col += elements) {
      Region part = host;
      part.data = host.at(row, col);
      part.rows = std::min(rows, host.rows - row);
      part.cols = std::min(elements, host.cols - col);
      pieces.push_back(
          {part, static_cast<std::size_t>((row * host.cols + col) * host.element_bytes)});
    }
  }
  return pieces;
}

void queue_device_copy(const Stream& stream, void* target, const void* source, std::size_t bytes) {
  backend_of(stream.device()).copy(backend_of(stream), target, source, bytes);
}

/// Whether the driver can take the memory as it is. Prepares the fence for that or for staging.
bool prepare_direct(Fence& fence, const HostEnd& end) {
  if (end.is_bare) fence.block_at_close();
  if (!end.memory.is_row_major()) return false;
  hal::PointerQuery& pointers = backend_of(fence.stream().device()).pointers();
  const std::size_t bytes = end.memory.bytes();
  if (pointers.classify(end.memory.data, 1).kind != MemoryKind::pageable &&
      pointers.classify(end.memory.data + bytes - 1, 1).kind != MemoryKind::pageable) {
    return true;
  }
  if (!end.is_bare || bytes > small_slot_bytes) return false;
  // The driver's own staging is quickest here, but other threads need it too: do not wait in it.
  backend_of(fence.stream()).sync();
  return true;
}

const Stream& forked(Fence& fence, const Stream& side) {
  fence.fork(side);
  return side;
}

/// Passes each piece through a slot: `fill(piece, slot)` queues a copy on `filler`, and
/// `empty(piece, slot)` one on `emptier`.
template <class Fill, class Empty>
void relay(const std::vector<Piece>& pieces, std::byte* slots, const Stream& filler, Fill fill,
           const Stream& emptier, Empty empty) {
  std::array<std::optional<Event>, large_lane_slots> emptied;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    std::optional<Event>& slot_emptied = emptied[i % large_lane_slots];
    const Region slot = pieces[i].host.packed_at(slots + i % large_lane_slots * large_slot_bytes);
    if (slot_emptied) Fence::order(filler, *slot_emptied, Wait::fill_after_empty);
    fill(pieces[i], slot);
    if (filler != emptier) Fence::order(emptier, Fence::mark(filler), Wait::empty_after_fill);
    empty(pieces[i], slot);
    if (i + large_lane_slots < pieces.size()) slot_emptied = Fence::mark(emptier);
  }
}

Lane& lease_lane(Fence& fence, const HostEnd& end) {
  return state_of(fence.stream().device()).staging->lease(fence, end.memory.bytes());
}

}  // namespace

void queue_host_copy(const Stream& stream, const Region& target, const Region& source) {
  static_cast<void>(thread_count());  // a bad setting throws here, not in the task
  backend_of(stream.device()).run_on_host(backend_of(stream), target, source, [target, source] {
    copy_elements(target, source);
  });
}

void queue_upload(Fence& fence, std::byte* target, const HostEnd& source,
                  const OnArrival& on_arrival) {
  const Stream& stream = fence.stream();
  const std::size_t bytes = source.memory.bytes();
  const bool direct = prepare_direct(fence, source);
  const std::vector<Piece> pieces =
      direct && !on_arrival ? std::vector<Piece>{{source.memory, 0}} : split(source.memory);
  const bool pipelined = pieces.size() > 1;
  Lane* lane = direct && !pipelined ? nullptr : &lease_lane(fence, source);
  std::byte* slots = direct ? nullptr : lane->memory();
  const Stream& copier = pipelined && on_arrival ? forked(fence, lane->device_side()) : stream;

  const auto send = [&](const Piece& piece, const Region& from) {
    queue_device_copy(copier, target + piece.offset, from.data, from.bytes());
    if (!on_arrival) return;
    const std::size_t arrived = piece.offset + from.bytes();
    const Event arrival = Fence::mark(copier);
    if (source.is_bare && arrived == bytes) fence.block_at_close(arrival);
    if (copier != stream) Fence::order(stream, arrival, Wait::kernel_after_arrival);
    on_arrival(arrived);
  };
  if (direct) {
    for (const Piece& piece : pieces) send(piece, piece.host);
  } else {
    const Stream& host = pipelined ? forked(fence, lane->host_side()) : stream;
    const auto stage = [&](const Piece& piece, const Region& slot) {
      queue_host_copy(host, slot, piece.host);
    };
    relay(pieces, slots, host, stage, copier, send);
  }
  state_of(stream.device()).tally.bytes_uploaded += bytes;
}

void queue_download(Fence& fence, const HostEnd& target, const std::byte* source) {
  const Stream& stream = fence.stream();
  if (prepare_direct(fence, target)) {
    queue_device_copy(stream, target.memory.data, source, target.memory.bytes());
  } else {
    const std::vector<Piece> pieces = split(target.memory);
    Lane& lane = lease_lane(fence, target);
    std::byte* slots = lane.memory();
    const Stream& host = pieces.size() > 1 ? forked(fence, lane.host_side()) : stream;
    const auto fetch = [&](const Piece& piece, const Region& slot) {
      queue_device_copy(stream, slot.data, source + piece.offset, slot.bytes());
    };
    const auto deliver = [&](const Piece& piece, const Region& slot) {
      queue_host_copy(host, piece.host, slot);
    };
    relay(pieces, slots, stream, fetch, host, deliver);
  }
  state_of(stream.device()).tally.bytes_downloaded += target.memory.bytes();
}

}  // namespace qferry::detail
