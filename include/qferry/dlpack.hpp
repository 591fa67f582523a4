// Arrays to and from other libraries, without a copy. Include <dlpack/dlpack.h> yourself to look
// inside a tensor: qferry needs only these two names of it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "qferry/array.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace qferry::dlpack {

/// A DLDevice.
struct DeviceId {
  std::int32_t type;
  std::int32_t index;
  friend bool operator==(const DeviceId&, const DeviceId&) = default;
};

[[nodiscard]] QFERRY_API DeviceId id_of(Device device);
/// The CPU for pinned memory too. Throws DeviceError for a device that this build cannot use.
[[nodiscard]] QFERRY_API Device device_of(DeviceId id);

/// The `stream` of Python's `__dlpack__`, whose None is unset.
using StreamNumber = std::optional<std::intptr_t>;

/// The stream that a consumer means. Unset for -1, which asks for no ordering, and on the CPU.
/// `keep_alive` is as in Stream::borrow().
/// Throws InvalidArgument for a number that DLPack forbids on `device`, or that is not its stream.
[[nodiscard]] QFERRY_API std::optional<Stream> stream_of(
    Device device, StreamNumber number, std::shared_ptr<const void> keep_alive = nullptr);
/// What to tell a producer, so that work on `stream` comes after its own.
/// Throws InvalidArgument for a per-thread default stream that DLPack has no number for.
[[nodiscard]] QFERRY_API StreamNumber number_of(const Stream& stream);

// These take over `tensor`, also when they throw, and call its deleter once the last view and the
// work on it are gone. One axis is one row; axes after the second are part of the row.
// They throw InvalidArgument for a version, type or layout that qferry cannot read; DeviceError.
[[nodiscard]] QFERRY_API ConstView import_input(DLManagedTensorVersioned* tensor);
[[nodiscard]] QFERRY_API ConstView import_input(DLManagedTensor* tensor);
/// Also throws InvalidArgument if it is read-only.
[[nodiscard]] QFERRY_API View import_output(DLManagedTensorVersioned* tensor);
[[nodiscard]] QFERRY_API View import_output(DLManagedTensor* tensor);

// A tensor that shares the array's memory, for work on `consumer`, which waits for the array.
// Until the deleter is called, on any thread, qferry's calls on the array are ordered with that
// stream. The memory is not reused before the work queued by then, on any stream, has ended.
// With no consumer nothing else is ordered. An array on the CPU needs none: the call blocks.
// No status on the rows passes on. They throw InvalidArgument for a stream of another device.
[[nodiscard]] QFERRY_API DLManagedTensorVersioned* export_tensor(
    const Array& array, const std::optional<Stream>& consumer);
[[nodiscard]] QFERRY_API DLManagedTensor* export_legacy_tensor(
    const Array& array, const std::optional<Stream>& consumer);

/// Calls a tensor's deleter, if it has one.
QFERRY_API void dispose(DLManagedTensorVersioned* tensor);
QFERRY_API void dispose(DLManagedTensor* tensor);

}  // namespace qferry::dlpack
