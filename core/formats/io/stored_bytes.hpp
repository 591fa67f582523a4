#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include "core/formats/io/input_file.hpp"

namespace qferry::detail {

/// A run of bytes in memory or in a plain file, which is read only where it is used. Like a span,
/// it owns nothing and checks no bounds.
class StoredBytes {
 public:
  StoredBytes(std::span<const std::byte> memory) : memory_{memory.data()}, size_{memory.size()} {}
  /// All that is left of it.
  explicit StoredBytes(const InputFile& file) : file_{&file}, size_{file.bytes_left().value()} {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  [[nodiscard]] StoredBytes first(std::size_t count) const {
    StoredBytes part = *this;
    part.size_ = count;
    return part;
  }
  [[nodiscard]] StoredBytes subspan(std::size_t skipped) const {
    StoredBytes part = first(size_ - skipped);
    part.offset_ += skipped;
    return part;
  }

  /// Its first `count` bytes.
  void copy_to(void* target, std::size_t count) const {
    if (file_ != nullptr) return file_->read_at(offset_, target, count);
    if (count > 0) std::memcpy(target, memory_ + offset_, count);
  }
  template <class T>
  [[nodiscard]] T load() const {
    T value;
    copy_to(&value, sizeof value);
    return value;
  }

 private:
  const InputFile* file_ = nullptr;
  const std::byte* memory_ = nullptr;
  std::size_t offset_ = 0;
  std::size_t size_;
};

}  // namespace qferry::detail
