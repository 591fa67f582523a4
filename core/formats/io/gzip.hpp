#pragma once

#include <memory>
#include <string>

#include "core/formats/io/unpack.hpp"

struct z_stream_s;  // NOLINT(readability-identifier-naming)

namespace qferry::detail {

/// Unpacks gzip of one member or many. zlib's own gzread() could not be stopped on a pipe.
class GzipReader {
 public:
  /// `start` was taken from the source already.
  GzipReader(std::string start, ByteSource source);
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;
  ~GzipReader();

  /// As a ByteSource. Throws InvalidArgument for data that is damaged or cut short.
  [[nodiscard]] std::size_t read(char* target, std::size_t bytes);

 private:
  bool refill();

  std::string packed_;
  ByteSource source_;
  std::unique_ptr<z_stream_s> stream_;
  bool is_in_member_ = true;
};

}  // namespace qferry::detail
