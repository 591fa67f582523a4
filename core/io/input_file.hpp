#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace qferry::detail {

struct FileBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// Reads a file or a pipe from its start. Throws FileError.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// Fewer than `bytes` only at the end.
  [[nodiscard]] std::size_t read(void* target, std::size_t bytes);
  [[nodiscard]] std::string read_text(std::size_t bytes);
  void append_rest(std::string& text);
  /// In place of any other read. A pipe is read to its end, and of a file only what is used.
  [[nodiscard]] FileBytes map_whole();
  /// Unknown for a pipe.
  [[nodiscard]] std::optional<std::size_t> bytes_left() const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace qferry::detail
