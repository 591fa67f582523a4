#pragma once

#include <filesystem>

#include "core/io/npy_header.hpp"
#include "core/io/output_file.hpp"
#include "core/io/table.hpp"

namespace qferry::detail {

/// `file` stands just behind the magic string. Axes after the first are flattened into the row.
[[nodiscard]] Table read_npy(InputFile& file, const TableOptions& options);

/// Writes a matrix of known shape, some rows at a time. The file appears at commit().
class NpyWriter {
 public:
  /// A single column may go `as_vector`, with one axis.
  NpyWriter(const std::filesystem::path& path, Shape shape, DType dtype, bool as_vector = false);

  /// Waits for `rows`, so it throws what Array::wait() does.
  void append(const Array& rows);
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
};

}  // namespace qferry::detail
