// Each reason that core has to make one stream wait for another.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace qferry::detail {

enum class Wait : std::uint8_t {
  callers_event,         // Stream::wait
  work_after_home,       // work on a buffer, for the buffer's stream
  home_after_work,       // the buffer's stream, for that work
  pinned_after_use,      // work on a PinnedBuffer, for the last work on it
  lane_after_use,        // a transfer, for the last one through its staging memory
  side_after_stream,     // a transfer's side stream, for the work before the transfer
  stream_after_side,     // the work after a transfer, for its side stream
  empty_after_fill,      // the copy out of a staging slot, for the copy into it
  fill_after_empty,      // the next copy into that slot, for the copy out of it
  kernel_after_arrival,  // a kernel, for the upload of its rows
  consumer_after_home,   // the stream named at an export, for the array's
  home_after_consumer,   // the array's stream, for that one, when the export ends
  reuse_after_all,       // the freeing of blocks that were exported, for every stream
  count,
};

inline constexpr std::array<std::string_view, static_cast<std::size_t>(Wait::count)> wait_names{
    "callers_event",    "work_after_home",      "home_after_work",     "pinned_after_use",
    "lane_after_use",   "side_after_stream",    "stream_after_side",   "empty_after_fill",
    "fill_after_empty", "kernel_after_arrival", "consumer_after_home", "home_after_consumer",
    "reuse_after_all"};
static_assert(!wait_names.back().empty(), "every wait has a name");

}  // namespace qferry::detail
