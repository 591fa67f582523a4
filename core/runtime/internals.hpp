// What lies behind the public handles.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "core/base/renewed_mutex.hpp"
#include "core/hal/device.hpp"
#include "core/runtime/block_cache.hpp"
#include "core/runtime/retirement.hpp"
#include "core/runtime/status.hpp"
#include "core/runtime/tally.hpp"
#include "qferry/memory_resource.hpp"
#include "qferry/stream.hpp"

namespace qferry::detail {

class PinnedPool;
class Quarantine;
class Staging;

/// The one friend of the public handles.
struct Internals {
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }
  template <class Handle, class... Parts>
  static Handle make(Parts&&... parts) {
    return Handle(std::forward<Parts>(parts)...);
  }
};

/// Never destroyed, so that handles alive at exit stay valid.
struct DeviceState {
  explicit DeviceState(hal::Device& device) : backend{device}, statuses{device} {}

  hal::Device& backend;
  StatusPool statuses;
  Retirement retirement;
  Tally tally;
  /// In place of the backend's pool, where it has none.
  BlockCache plain_blocks{backend, MemoryKind::device};
  BlockCache managed_blocks{backend, MemoryKind::managed};
  PinnedPool* pinned = nullptr;
  Staging* staging = nullptr;
  Quarantine* quarantine = nullptr;
  RenewedMutex resource_mutex;
  std::shared_ptr<MemoryResource> resource;
};

struct StreamState {
  StreamState(Device owner, StreamKind stream_kind, void* handle,
              std::shared_ptr<const void> handle_owner);

  Device device;
  StreamKind kind;
  std::shared_ptr<const void> keep_alive;
  std::unique_ptr<hal::Stream> backend;
  /// Ours, because a driver reuses the handles of destroyed streams.
  std::uint64_t serial;
  /// Keeps threads that share the stream from retiring work out of its order.
  RenewedMutex retiring;
};

inline DeviceState& state_of(Device device) { return *Internals::state(device); }
inline hal::Device& backend_of(Device device) { return state_of(device).backend; }
inline hal::Stream& backend_of(const Stream& stream) { return *Internals::state(stream)->backend; }

/// A stream that any thread can name: `stream` itself, unless it is a thread's default.
[[nodiscard]] Stream nameable_stream(const Stream& stream);
/// Equal for two calls only if the work queued between them runs in order.
[[nodiscard]] std::uint64_t queue_id(const Stream& stream);
[[nodiscard]] std::uint64_t new_queue_id();
/// Throws InvalidArgument if `stream` is being captured into a graph.
void refuse_capture(const Stream& stream, const char* action);

/// The devices that this process has opened already, so that asking them costs no start-up.
[[nodiscard]] std::span<const Device> started_gpus();
[[nodiscard]] std::span<const Device> started_checkers();
/// For a GPU or a checker.
[[nodiscard]] Device handle_of(const hal::Device& device);
[[nodiscard]] bool share_backend(Device first, Device second);

}  // namespace qferry::detail
