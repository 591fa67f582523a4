#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "qferry/device.hpp"
#include "qferry/event.hpp"

namespace qferry {

namespace detail {
struct StreamState;
}

enum class StreamKind : std::uint8_t { owned, borrowed, legacy_default, per_thread_default };

/// A queue of work on one device. Copies name the same queue, and dropping the last one neither
/// blocks nor cancels work. Every function that makes or uses a stream may throw DeviceError.
class QFERRY_API Stream {
 public:
  /// A new stream that does not synchronise with the legacy default stream.
  explicit Stream(Device device);
  [[nodiscard]] static Stream legacy_default(Device device);
  /// Names the default stream of whichever thread uses it.
  [[nodiscard]] static Stream per_thread_default(Device device);
  /// Wraps the vendor's handle, such as a cudaStream_t. Without a `keep_alive` that owns it, the
  /// handle must outlive this object and every array allocated on it.
  /// Throws InvalidArgument for the CPU, and for a handle of another device or context.
  [[nodiscard]] static Stream borrow(Device device, void* handle,
                                     std::shared_ptr<const void> keep_alive = nullptr);
  /// Keeps a literal 0 from passing for a handle: call legacy_default().
  static Stream borrow(Device, int, std::shared_ptr<const void> = nullptr) = delete;

  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = default;
  ~Stream() = default;

  [[nodiscard]] Device device() const;
  [[nodiscard]] StreamKind kind() const;
  /// The vendor's handle, for launching your own kernels. Null on the CPU.
  [[nodiscard]] void* native_handle() const;

  /// Marks the end of the work queued so far. Throws InvalidArgument during graph capture.
  [[nodiscard]] Event record() const;
  /// Makes later work on this stream wait for `event`, which may be of any device.
  /// Blocks the host only where a GPU stream is told to wait for a CPU event.
  void wait(const Event& event) const;
  /// Blocks the host until the work queued so far has ended. Never throws for bad data.
  /// Throws InvalidArgument during graph capture.
  void sync() const;

  /// Whether one is a copy of the other. Two that were borrowed from one handle differ.
  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  friend detail::Internals;
  explicit Stream(std::shared_ptr<detail::StreamState> state) : state_{std::move(state)} {}

  std::shared_ptr<detail::StreamState> state_;
};

}  // namespace qferry
