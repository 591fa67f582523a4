#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace qferry::detail {

class GzipReader;

struct FileBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// Reads a file or a pipe from its start; "-" is standard input. Throws FileError.
class InputFile {
 public:
  /// `stopping` ends the wait for a pipe.
  explicit InputFile(const std::filesystem::path& path,
                     std::shared_ptr<const std::atomic<bool>> stopping = nullptr);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// If it is gzipped, later reads give what it holds, and throw InvalidArgument for damage.
  void unpack_gzip();

  /// These give fewer than `bytes` only at the end.
  [[nodiscard]] std::string_view peek(std::size_t bytes);
  [[nodiscard]] std::size_t read(void* target, std::size_t bytes);
  [[nodiscard]] std::string read_text(std::size_t bytes);
  /// In place of any other read. A pipe is read to its end, and of a file only what is used.
  [[nodiscard]] FileBytes map_whole();

  /// Unknown for a pipe and for gzip.
  [[nodiscard]] std::optional<std::size_t> bytes_left() const;
  /// How much has been read, from 0 to 1. Unknown for a pipe.
  [[nodiscard]] std::optional<double> share_read() const;

  /// For any thread, where bytes_left() is known. `offset` counts from the next byte of read().
  /// They throw InvalidArgument if the file has shrunk.
  void read_at(std::size_t offset, void* target, std::size_t bytes) const;
  [[nodiscard]] FileBytes map(std::size_t offset, std::size_t bytes) const;

 private:
  std::size_t read_stored(char* target, std::size_t bytes);
  std::size_t read_unpacked(char* target, std::size_t bytes);
  void await_data() const;
  [[noreturn]] void fail() const;

  std::string name_;
  std::shared_ptr<const std::atomic<bool>> stopping_;
  int descriptor_;
  std::optional<std::size_t> size_;
  std::size_t position_ = 0;
  bool has_ended_ = false;  // a terminal would wait again
  std::string peeked_;
  std::unique_ptr<GzipReader> gzip_;
};

}  // namespace qferry::detail
