#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/runtime/fence.hpp"

namespace qferry::detail {

// A transfer of one small piece has a lane of one slot. A longer one needs three: one being
// filled, one being emptied, and one to cover the delay of passing them between streams.
inline constexpr std::size_t small_slot_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_small_lanes = 64;
inline constexpr std::size_t large_slot_bytes = std::size_t{16} << 20;
inline constexpr std::size_t large_lane_slots = 3;
inline constexpr std::size_t max_large_lanes = 8;

/// The pinned slots and side streams of one transfer at a time. Each is made on first use.
class Lane {
 public:
  Lane(Device device, std::size_t bytes) : device_{device}, bytes_{bytes} {}

  /// Throws OutOfMemory.
  [[nodiscard]] std::byte* memory();
  /// For the copies between pageable memory and the slots.
  [[nodiscard]] const Stream& host_side() { return made(host_side_); }
  /// For copies over the bus that kernels should not hold up.
  [[nodiscard]] const Stream& device_side() { return made(device_side_); }

 private:
  friend class Staging;
  const Stream& made(std::optional<Stream>& side);

  Device device_;
  std::size_t bytes_;
  std::byte* memory_ = nullptr;
  std::optional<Stream> host_side_;
  std::optional<Stream> device_side_;
  UseLog uses_;

  // Guarded by the Staging's mutex.
  bool leased_ = false;
  std::vector<std::uint64_t> queues_;  // those with work in it
  std::uint64_t busy_since_ = 0;
};

/// A device's lanes. All of a stream's transfers go through the same one, in their order, so a
/// stalled stream ties up one lane of each size however much it has queued.
class Staging {
 public:
  explicit Staging(Device device) : device_{device} {}

  /// A lane for a transfer of `bytes`, which is the fence's alone until that closes.
  [[nodiscard]] Lane& lease(Fence& fence, std::size_t bytes);
  /// Frees the memory of the lanes that no work uses.
  void trim();

 private:
  Lane& choose(bool small, std::uint64_t queue);

  Device device_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::deque<Lane> small_;
  std::deque<Lane> large_;
  std::uint64_t clock_ = 0;
};

}  // namespace qferry::detail
