#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "qferry/array.hpp"

namespace qferry {

class Communicator;

namespace detail {
class NpyFile;
}

/// A file that takes its name only at commit(), so that the path holds the old content or all of
/// the new. A pipe, a device and standard output ("-") are written directly. Throws FileError.
class QFERRY_API OutputFile {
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

struct NpyLayout {
  /// Unset if only the end will tell.
  std::optional<std::int64_t> rows;
  std::int64_t cols;
  DType dtype;
  /// A single column may go with one axis.
  bool as_vector = false;
};

/// Writes a .npy file some rows at a time, as an OutputFile does.
class QFERRY_API NpyWriter {
 public:
  NpyWriter(const std::filesystem::path& path, const NpyLayout& layout);
  /// Each rank writes its own `rows`, from `first_row` on. All call this and commit(), and must see
  /// the file's folder.
  NpyWriter(const std::filesystem::path& path, const NpyLayout& layout, Communicator& comm,
            std::int64_t first_row, std::int64_t rows);
  NpyWriter(const NpyWriter&) = delete;
  NpyWriter& operator=(const NpyWriter&) = delete;
  ~NpyWriter();

  /// Row-major values of the layout's type.
  void append(std::span<const std::byte> values);
  /// Throws what Array::wait() does, and InvalidArgument for another width or type.
  void append(const Array& rows);
  /// Throws InvalidArgument if the rows are not as many as were announced.
  void commit();

 private:
  NpyLayout layout_;
  std::unique_ptr<detail::NpyFile> file_;
};

/// Waits as Array::wait() does, then shows `use` the values in order, in pieces of whole elements.
/// The host never holds more than one piece.
QFERRY_API void read_in_pieces(const Array& array,
                               const std::function<void(std::span<const std::byte>)>& use);

}  // namespace qferry
