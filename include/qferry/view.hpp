#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "qferry/device.hpp"
#include "qferry/dtype.hpp"

namespace qferry {

struct Shape {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  friend bool operator==(const Shape&, const Shape&) = default;
};

/// Of a matrix without gaps. Throws InvalidArgument if that is negative or overflows.
[[nodiscard]] QFERRY_API std::size_t size_of(Shape shape, DType dtype);

/// Elements, not bytes, from one row and from one column to the next. They may be negative.
struct Strides {
  std::int64_t row = 0;
  std::int64_t col = 0;
};

namespace detail {

class Buffer;
class UseLog;

struct ViewState {
  void* data = nullptr;
  DType dtype = DType::float32;
  Shape shape;
  Strides strides;
  std::optional<Device> device;  // unset for host memory
  std::shared_ptr<const void> owner;
  std::shared_ptr<Buffer> buffer;  // set for an Array's memory, whose uses are fenced
  std::shared_ptr<UseLog> uses;    // set for a PinnedBuffer's, likewise
};

[[nodiscard]] QFERRY_API ViewState block_of(ViewState view, Shape first, Shape shape);

}  // namespace detail

/// Describes a matrix in someone else's memory. The call that takes it checks it.
/// qferry's arrays and buffers convert to views that keep them alive.
template <class Void>
class BasicView {
 public:
  /// For element types known only at run time; `device` is unset for host memory.
  BasicView(Void* data, DType dtype, Shape shape, Strides strides, std::optional<Device> device)
      : state_{const_cast<void*>(data), dtype, shape, strides, device, nullptr, nullptr, nullptr} {}

  /// A View is also a ConstView.
  template <class Writable,
            class = std::enable_if_t<std::is_const_v<Void> && !std::is_const_v<Writable>>>
  BasicView(const BasicView<Writable>& view) : state_{view.state_} {}

  /// The same view, whose `owner` qferry holds until the work that uses it has ended.
  /// This lets a call on host memory return early: leave the memory alone until then.
  [[nodiscard]] BasicView owned_by(const std::shared_ptr<const void>& owner) const {
    BasicView owned = *this;
    using Both = std::pair<std::shared_ptr<const void>, std::shared_ptr<const void>>;
    owned.state_.owner =
        state_.owner.use_count() != 0 ? std::make_shared<Both>(state_.owner, owner) : owner;
    return owned;
  }

  [[nodiscard]] DType dtype() const { return state_.dtype; }
  [[nodiscard]] Shape shape() const { return state_.shape; }

  /// Parts of it, which are ordered and kept alive as it is. Throw InvalidArgument past its edges.
  [[nodiscard]] BasicView rows(std::int64_t first, std::int64_t count) const {
    return block(Shape{first, 0}, Shape{count, shape().cols});
  }
  [[nodiscard]] BasicView columns(std::int64_t first, std::int64_t count) const {
    return block(Shape{0, first}, Shape{shape().rows, count});
  }
  /// As a column.
  [[nodiscard]] BasicView diagonal() const {
    const auto [height, width] = shape();
    BasicView line = block(Shape{}, Shape{height < width ? height : width, width > 0 ? 1 : 0});
    if (line.shape().rows > 1) line.state_.strides.row += state_.strides.col;
    return line;
  }
  /// Its rows as columns.
  [[nodiscard]] BasicView transposed() const {
    BasicView turned = *this;
    std::swap(turned.state_.shape.rows, turned.state_.shape.cols);
    std::swap(turned.state_.strides.row, turned.state_.strides.col);
    return turned;
  }

 private:
  friend detail::Internals;
  template <class>
  friend class BasicView;
  explicit BasicView(detail::ViewState state) : state_{std::move(state)} {}
  [[nodiscard]] BasicView block(Shape first, Shape size) const {
    return BasicView(detail::block_of(state_, first, size));
  }

  detail::ViewState state_;
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

namespace detail {

template <class T>
using ViewOf = std::conditional_t<std::is_const_v<T>, ConstView, View>;

/// Of every block, on a device or pinned.
inline constexpr std::size_t block_alignment = 256;

template <class T>
inline constexpr bool is_storable = std::is_trivially_copyable_v<T> &&
                                    alignof(T) <= block_alignment;

/// A type that is no DType appears in a view as its bytes.
template <class T>
constexpr DType stored_dtype() {
  if constexpr (is_element<std::remove_cv_t<T>>) {
    return dtype_of<T>;
  } else {
    return DType::uint8;
  }
}

/// One row of bytes for each element.
[[nodiscard]] QFERRY_API Shape bytes_shape(std::size_t size, std::size_t element_bytes);
[[nodiscard]] QFERRY_API View reshape(const ViewState& bytes, Shape shape, DType dtype,
                                      std::size_t element_bytes);

template <class T>
[[nodiscard]] View view_as(const ViewState& bytes, Shape shape) {
  return reshape(bytes, shape, stored_dtype<T>(), sizeof(T));
}

}  // namespace detail

/// Host memory, row-major unless `strides` say otherwise. A call is done with it when it returns.
template <class T>
[[nodiscard]] detail::ViewOf<T> host_view(T* data, Shape shape,
                                          std::optional<Strides> strides = std::nullopt) {
  return {data, dtype_of<T>, shape, strides.value_or(Strides{shape.cols, 1}), std::nullopt};
}

/// The same as one row, of any trivially copyable type: the shape that a buffer's view has.
template <class T, std::size_t Size>
[[nodiscard]] detail::ViewOf<T> host_view(std::span<T, Size> values) {
  static_assert(detail::is_storable<T>);
  constexpr DType dtype = detail::stored_dtype<T>();
  const auto cols = static_cast<std::int64_t>(values.size_bytes() / size_of(dtype));
  return {values.data(), dtype, {1, cols}, {cols, 1}, std::nullopt};
}

/// Memory on `device`, which a call uses in the order of its stream, after it has returned.
template <class T>
[[nodiscard]] detail::ViewOf<T> device_view(Device device, T* data, Shape shape,
                                            std::optional<Strides> strides = std::nullopt) {
  return {data, dtype_of<T>, shape, strides.value_or(Strides{shape.cols, 1}), device};
}

}  // namespace qferry
