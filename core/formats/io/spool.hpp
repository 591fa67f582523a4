#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace qferry::detail {

/// Bytes that are put by for later: the first in memory, and the rest in a file that has no
/// name. Throws FileError.
class Spool {
 public:
  /// `purpose` is what messages call the bytes. An empty `folder` is TMPDIR.
  Spool(std::size_t memory_bytes, std::string purpose, std::filesystem::path folder = {});
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  [[nodiscard]] std::size_t size() const { return size_; }
  void append(std::span<const std::byte> bytes);
  /// For any number of threads.
  void read_at(std::size_t offset, std::span<std::byte> target) const;
  /// Later bytes take the same room.
  void clear() { size_ = 0; }

 private:
  void open_file();
  [[noreturn]] void fail() const;

  std::size_t memory_bytes_;
  std::shared_ptr<std::byte> memory_;
  std::string purpose_;
  std::filesystem::path folder_;
  std::size_t size_ = 0;
  int descriptor_ = -1;
};

}  // namespace qferry::detail
