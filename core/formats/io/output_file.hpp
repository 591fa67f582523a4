#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace qferry::detail {

/// A file that takes its name only at commit(), so that the path holds the old content or all of
/// the new. A pipe, a device and standard output ("-") are written directly. Throws FileError.
class OutputFile {
 public:
  /// Refuses at once if the disk has no room for `expected_bytes`. A draft that `is_shared` has
  /// a name from the start, for other processes to write to.
  OutputFile(const std::filesystem::path& path, std::size_t expected_bytes, bool is_shared = false);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::filesystem::path& draft() const { return draft_; }
  void write(std::span<const std::byte> bytes);
  /// Whether what was written can be changed, as it cannot in a pipe.
  [[nodiscard]] bool can_rewrite() const { return start_ >= 0; }
  void rewrite_start(std::span<const std::byte> bytes);
  /// Finds a full disk, so that one of several outputs can wait with its commit().
  void flush();
  void commit();

 private:
  void open_draft(std::size_t expected_bytes, bool is_shared);
  /// Gives the draft a hidden name beside the target, by `create(name)`, trying until one is free.
  template <class Create>
  void name_draft(Create create);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // behind any symbolic links; empty when writing directly
  std::filesystem::path draft_;   // empty while the draft has no name
  int descriptor_ = -1;
  std::int64_t start_ = -1;  // where the first byte went, if that can be written again
};

}  // namespace qferry::detail
