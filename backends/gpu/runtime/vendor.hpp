// All that backends/gpu asks of a vendor on the host. The build puts one vendor's folder on the
// include path, and links its definitions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/hal/device.hpp"
#include "vendor_names.hpp"

// A kernel as the runtime takes it. The tests' emulated runtime needs its type too.
#ifndef QFERRY_KERNEL_ENTRY
#define QFERRY_KERNEL_ENTRY(kernel) reinterpret_cast<const void*>(kernel)
#endif

namespace qferry::hal::gpu {

using NativeError = QFERRY_GPU(Error_t);
using NativeEvent = QFERRY_GPU(Event_t);
using NativeStream = QFERRY_GPU(Stream_t);

/// Throws DeviceError for a failure, and leaves no error behind in the runtime.
void check(NativeError error, const char* action);
/// For the answer of an event's or a stream's query; likewise.
[[nodiscard]] bool has_ended(NativeError answer);
/// For that of an allocation, likewise.
[[nodiscard]] bool fits(NativeError result);
/// For a call whose failure is an answer. Leaves no error behind.
bool succeeds(NativeError result);
/// Forgets the failure of a call that was only a question.
inline void clear_last_error() { static_cast<void>(QFERRY_GPU(GetLastError)()); }

inline constexpr const char* after_fork =
    "a GPU does not survive fork(); use the cpu device in the child, or spawn it instead";
/// Whether this is a child of the process that first asked.
[[nodiscard]] bool is_forked();

namespace vendor {

[[nodiscard]] std::string error_text(NativeError error);
[[nodiscard]] std::string versions();
/// Fills in those that depend on the vendor.
void add_facts(DeviceFacts& facts, const DeviceProperties& properties);

/// Makes a device current, and then restores the caller's. Throws DeviceError in a forked child.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  Current previous_{};
  bool switched_ = false;
};

/// Throws InvalidArgument unless our work on the device can go on `stream`.
void require_own_stream(int ordinal, NativeStream stream);
/// Waits for nothing.
void destroy_stream(int ordinal, NativeStream stream);

struct PointerKind {
  MemoryKind kind = MemoryKind::pageable;
  int ordinal = -1;  // of the GPU that holds device memory
};
[[nodiscard]] PointerKind kind_of(const void* pointer);

// The rest is called under a DeviceScope.

/// From `address` to the end of its allocation or mapping; 0 if the driver knows of none.
[[nodiscard]] std::size_t bytes_left(const void* address);
/// Whether `address` is virtual memory, whose mappings may continue one another.
[[nodiscard]] bool is_virtual_mapping(int ordinal, const void* address);

/// Waits for all the device's streams, if possible without spoiling a capture on one of them.
void sync_device();
/// Records `event` behind the work of all the device's streams. False if the driver cannot.
[[nodiscard]] bool record_all(int ordinal, NativeEvent event);

/// Differs between any two streams that have work queued.
[[nodiscard]] std::uint64_t stream_id(NativeStream stream);
/// Has `stream` write 1 to a word of pinned memory. Only if `polls_words`.
void raise(NativeStream stream, std::uint32_t* word);
/// Has `stream` write `raised` to a word of pinned memory, and then wait until the word is at least
/// `awaited`. Both are below 2^31.
void raise_and_wait(NativeStream stream, std::uint32_t* word, std::uint32_t raised,
                    std::uint32_t awaited);

}  // namespace vendor
}  // namespace qferry::hal::gpu
