#pragma once

#include <filesystem>

#include "core/formats/io/output_file.hpp"
#include "core/formats/io/spool.hpp"
#include "core/formats/npy/header.hpp"
#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// Axes after the first are flattened into the row.
[[nodiscard]] std::unique_ptr<Reader> open_npy(std::unique_ptr<InputFile> file,
                                               const ReadRequest& request);

/// Writes a matrix, some rows at a time. The file appears at commit().
class NpyWriter {
 public:
  /// A single column may go `as_vector`, with one axis.
  NpyWriter(const std::filesystem::path& path, std::optional<std::int64_t> rows, std::int64_t cols,
            DType dtype, bool as_vector = false);

  void append(std::span<const std::byte> values);
  /// Waits for `rows`, so it throws what Array::wait() does.
  void append(const Array& rows);
  void commit();

 private:
  [[nodiscard]] std::string preamble() const { return npy_preamble(shape_, dtype_, as_vector_); }

  Shape shape_;
  DType dtype_;
  bool as_vector_;
  bool is_counted_;
  std::size_t written_ = 0;
  OutputFile file_;
  /// Holds the values for a pipe, until the header's count of rows is known.
  std::optional<Spool> spool_;
};

}  // namespace qferry::detail
