// Host memory that a device reads and writes directly. It comes from a pool of that device's, and
// serves the other devices of its kind too. For the CPU device it is ordinary memory.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <span>
#include <utility>

#include "qferry/device.hpp"
#include "qferry/view.hpp"

namespace qferry {

namespace detail {
[[nodiscard]] QFERRY_API ViewState allocate_pinned(Device device, Shape bytes);
QFERRY_API void await_uses(const ViewState& pinned);
}  // namespace detail

/// Calls on its views run in the order made, on whichever streams. It may be dropped, or moved to
/// another thread, while they are queued.
template <class T>
class PinnedBuffer {
  static_assert(detail::is_storable<T>);

 public:
  PinnedBuffer() = default;
  /// Uninitialised. Throws OutOfMemory, or InvalidArgument for a size that overflows.
  PinnedBuffer(Device device, std::size_t size)
      : bytes_{detail::allocate_pinned(device, detail::bytes_shape(size, sizeof(T)))} {}

  /// Moving leaves `other` empty.
  PinnedBuffer(PinnedBuffer&& other) noexcept : bytes_{std::exchange(other.bytes_, {})} {}
  PinnedBuffer& operator=(PinnedBuffer&& other) noexcept {
    bytes_ = std::exchange(other.bytes_, {});
    return *this;
  }
  ~PinnedBuffer() = default;

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(bytes_.shape.rows); }

  /// Blocks until the work queued on its views has ended. Ask again after queueing more.
  /// Throws DeviceError.
  [[nodiscard]] std::span<T> span() & { return settled(); }
  [[nodiscard]] std::span<const T> span() const& { return settled(); }
  /// The span would outlive a temporary: name the buffer first.
  std::span<const T> span() const&& = delete;

  /// The first elements as a row-major matrix. Throws InvalidArgument if there are too few.
  [[nodiscard]] View view(Shape shape) { return detail::view_as<T>(bytes_, shape); }
  [[nodiscard]] ConstView view(Shape shape) const { return detail::view_as<T>(bytes_, shape); }
  /// All elements, as one row.
  operator View() { return view({1, bytes_.shape.rows}); }
  operator ConstView() const { return view({1, bytes_.shape.rows}); }

 private:
  [[nodiscard]] std::span<T> settled() const {
    detail::await_uses(bytes_);
    return {static_cast<T*>(bytes_.data), size()};
  }

  detail::ViewState bytes_;
};

/// For std::pmr containers. It lives until the process ends, any thread may use it, and it throws
/// OutOfMemory.
[[nodiscard]] QFERRY_API std::pmr::memory_resource* pinned_resource(Device device);

/// For standard containers.
template <class T>
class PinnedAllocator {
 public:
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  explicit PinnedAllocator(Device device) : resource_{pinned_resource(device)} {}
  template <class Other>
  PinnedAllocator(const PinnedAllocator<Other>& other) noexcept : resource_{other.resource_} {}

  [[nodiscard]] T* allocate(std::size_t count) {
    return std::pmr::polymorphic_allocator<T>{resource_}.allocate(count);
  }
  void deallocate(T* data, std::size_t count) noexcept {
    std::pmr::polymorphic_allocator<T>{resource_}.deallocate(data, count);
  }

  friend bool operator==(const PinnedAllocator&, const PinnedAllocator&) = default;

 private:
  template <class>
  friend class PinnedAllocator;

  std::pmr::memory_resource* resource_;
};

}  // namespace qferry
