#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "qferry/dtype.hpp"
#include "qferry/view.hpp"

namespace qferry {

/// A row-major matrix in host memory. It is complete when you get it and never changes, so copies
/// share the memory and any stream or thread may read it.
class QFERRY_API HostArray {
 public:
  HostArray(const HostArray&) = default;
  HostArray& operator=(const HostArray&) = default;
  ~HostArray() = default;

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] Shape shape() const { return shape_; }

  /// Every element, row after row. Throws InvalidArgument unless T is the element type.
  template <class T>
  [[nodiscard]] std::span<const T> values() const& {
    detail::require_dtype(dtype_, dtype_of<T>);
    return {static_cast<const T*>(data_.get()),
            static_cast<std::size_t>(shape_.rows * shape_.cols)};
  }
  /// The span would outlive a temporary: name the array first.
  template <class T>
  std::span<const T> values() const&& = delete;

  operator ConstView() const;

 private:
  friend detail::Internals;
  HostArray(std::shared_ptr<const void> data, DType dtype, Shape shape)
      : data_{std::move(data)}, dtype_{dtype}, shape_{shape} {}

  std::shared_ptr<const void> data_;
  DType dtype_;
  Shape shape_;
};

}  // namespace qferry
