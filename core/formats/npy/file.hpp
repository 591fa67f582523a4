#pragma once

#include "qferry/output.hpp"

namespace qferry::detail {

/// Where an NpyWriter's bytes go.
class NpyFile {
 public:
  NpyFile() = default;
  NpyFile(const NpyFile&) = delete;
  NpyFile& operator=(const NpyFile&) = delete;
  virtual ~NpyFile() = default;

  virtual void append(std::span<const std::byte> values) = 0;
  virtual void commit() = 0;
};

/// The ranks share a hidden draft, which takes the file's name only once all have written theirs.
[[nodiscard]] std::unique_ptr<NpyFile> open_shared_npy(const std::filesystem::path& path,
                                                       const NpyLayout& layout, Communicator& comm,
                                                       std::int64_t first_row, std::int64_t rows);

}  // namespace qferry::detail
