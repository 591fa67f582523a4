#pragma once

#include <cstddef>
#include <type_traits>

namespace qferry::hal {

/// For kernels, which cannot use std::span: a hardened standard library checks its bounds with a
/// function of the host.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(T* data, std::size_t size) : data_{data}, size_{size} {}
  template <class Writable, class = std::enable_if_t<std::is_same_v<const Writable, T>>>
  constexpr Span(Span<Writable> other) : Span{other.data(), other.size()} {}

  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr T* begin() const { return data_; }
  [[nodiscard]] constexpr T* end() const { return data_ + size_; }
  [[nodiscard]] constexpr T& back() const { return data_[size_ - 1]; }
  constexpr T& operator[](std::size_t index) const { return data_[index]; }
  [[nodiscard]] constexpr Span subspan(std::size_t first, std::size_t count) const {
    return {data_ + first, count};
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace qferry::hal
