#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "core/formats/io/remote.hpp"
#include "core/formats/io/unpack.hpp"

namespace qferry::detail {

/// Reads a file, a URL or a pipe from its start; "-" is standard input. Throws FileError, and
/// InvalidArgument once the file has changed. It maps nothing: a mapped file that shrinks is a
/// signal.
class InputFile {
 public:
  /// `stopping` ends the wait for a pipe.
  explicit InputFile(const std::filesystem::path& path,
                     std::shared_ptr<const std::atomic<bool>> stopping = nullptr);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// If it is packed, later reads give what it holds, and throw InvalidArgument for damage.
  void unpack();

  /// These give fewer than `bytes` only at the end.
  [[nodiscard]] std::string_view peek(std::size_t bytes);
  [[nodiscard]] std::size_t read(void* target, std::size_t bytes);
  [[nodiscard]] std::string read_text(std::size_t bytes);

  /// Unknown for a pipe and for a packed file.
  [[nodiscard]] std::optional<std::size_t> bytes_left() const;
  /// How much has been read, from 0 to 1. Unknown for a pipe.
  [[nodiscard]] std::optional<double> share_read() const;

  /// For any thread, where bytes_left() is known. `offset` counts from the next byte of read().
  /// Call require_unchanged() before trusting what any number of these have read.
  void read_at(std::size_t offset, void* target, std::size_t bytes) const;
  void require_unchanged() const;

 private:
  std::size_t read_stored(char* target, std::size_t bytes);
  /// Gives what pread() does.
  std::ptrdiff_t read_some(std::size_t offset, char* target, std::size_t bytes) const;
  void await_data() const;
  [[noreturn]] void fail() const;

  std::string name_;
  std::shared_ptr<const std::atomic<bool>> stopping_;
  int descriptor_ = -1;
  RemoteStore::ReadAt read_remote_;  // set in place of that for a URL
  std::optional<FileStamp> stamp_;   // unset for a pipe
  std::size_t position_ = 0;
  bool has_ended_ = false;  // a terminal would wait again
  std::string peeked_;
  bool is_packed_ = false;
  ByteSource source_ = [this](char* target, std::size_t bytes) {
    return read_stored(target, bytes);
  };
};

}  // namespace qferry::detail
