#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "qferry/dtype.hpp"
#include "qferry/host_array.hpp"
#include "qferry/stream.hpp"
#include "qferry/view.hpp"

namespace qferry {

template <class T>
class DeviceBuffer;

namespace detail {
struct AccessScope;
QFERRY_API std::shared_ptr<AccessScope> open_access(const ViewState& array, const Stream& stream,
                                                    bool writes);
}  // namespace detail

/// An array's pointer, good for work queued on one stream while this object lives.
/// On the CPU device and the checker it is good for the calling thread.
template <class T>
class Access {
 public:
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;
  ~Access() = default;

  [[nodiscard]] T* data() const& { return data_; }
  /// The scope would end before the pointer is used: name the Access first.
  T* data() const&& = delete;

 private:
  friend class Array;
  template <class>
  friend class DeviceBuffer;
  Access(const detail::ViewState& array, const Stream& stream)
      : scope_{detail::open_access(array, stream, !std::is_const_v<T>)},
        data_{static_cast<T*>(array.data)} {}

  std::shared_ptr<detail::AccessScope> scope_;
  T* data_;
};

/// A row-major matrix on a device. Copies of the handle share the memory. Any stream may use it,
/// and the last handle may be dropped while work is queued: qferry orders both.
class QFERRY_API Array {
 public:
  /// Uninitialised memory on `stream`'s device, from `resource` or else from the device's.
  /// Throws OutOfMemory, or InvalidArgument for a negative or overflowing shape.
  Array(const Stream& stream, Shape shape, DType dtype,
        std::shared_ptr<MemoryResource> resource = nullptr);
  /// A copy of any view.
  /// Throws OutOfMemory, or InvalidArgument for a bad view.
  Array(const Stream& stream, const ConstView& source,
        std::shared_ptr<MemoryResource> resource = nullptr);

  Array(const Array&) = default;
  Array& operator=(const Array&) = default;
  ~Array() = default;

  [[nodiscard]] DType dtype() const { return state_.dtype; }
  [[nodiscard]] Shape shape() const { return state_.shape; }
  [[nodiscard]] Device device() const { return stream().device(); }
  /// The stream that it was allocated on, or one of qferry's in place of a thread's default stream.
  [[nodiscard]] const Stream& stream() const;

  /// Blocks until the latest write has ended. Throws BadRow if the encode behind it met one.
  void wait() const;
  /// Waits, as wait() does, then copies to the host. Throws BadRow or OutOfMemory.
  [[nodiscard]] HostArray to_host() const;
  /// A copy on `stream`'s device, whose wait() gives the same status. Throws OutOfMemory.
  [[nodiscard]] Array to(const Stream& stream) const { return {stream, *this}; }

  /// The pointer, for your own kernels on `stream`; a const T promises only to read.
  /// Writing through it does not clear a bad row's status.
  /// Throws InvalidArgument for another element type or, unless the memory is managed, device.
  template <class T>
  [[nodiscard]] Access<T> access(const Stream& stream) const {
    detail::require_dtype(dtype(), dtype_of<T>);
    return {state_, stream};
  }

  operator View() const;
  operator ConstView() const;

 private:
  friend detail::Internals;
  template <class>
  friend class DeviceBuffer;
  explicit Array(detail::ViewState state) : state_{std::move(state)} {}

  detail::ViewState state_;
};

}  // namespace qferry
