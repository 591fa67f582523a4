#pragma once

#include <optional>
#include <span>

#include "cli/ranks.hpp"
#include "core/formats/io/output_file.hpp"
#include "qferry/view.hpp"

namespace qferry::cli {

/// A .npy file in which each rank writes its own run of rows. They share a hidden draft, which
/// takes the file's name only once all have written theirs.
class SharedNpy {
 public:
  /// Every rank calls this, and commit().
  SharedNpy(Communicator& comm, std::string path, Shape shape, DType dtype, std::int64_t first_row,
            std::int64_t rows);
  SharedNpy(const SharedNpy&) = delete;
  SharedNpy& operator=(const SharedNpy&) = delete;
  ~SharedNpy();

  void append(std::span<const std::byte> values);
  void commit();

 private:
  [[nodiscard]] std::string create(const std::string& preamble, std::size_t bytes);
  [[noreturn]] void fail(const char* advice = "") const;

  Communicator& comm_;
  std::string path_;
  std::optional<detail::OutputFile> file_;  // the first rank's
  int descriptor_ = -1;
  std::size_t place_;
  std::size_t end_;
};

}  // namespace qferry::cli
