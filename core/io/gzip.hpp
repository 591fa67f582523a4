#pragma once

#include <functional>
#include <memory>
#include <string>

struct z_stream_s;  // NOLINT(readability-identifier-naming)

namespace qferry::detail {

/// Unpacks gzip of one member or many. zlib's own gzread() could not be stopped on a pipe.
class GzipReader {
 public:
  /// Gives fewer bytes than asked only at the end.
  using Source = std::function<std::size_t(char*, std::size_t)>;

  /// `start` was taken from the source already.
  GzipReader(std::string start, Source source);
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;
  ~GzipReader();

  /// As a Source. Throws InvalidArgument for data that is damaged or cut short.
  [[nodiscard]] std::size_t read(char* target, std::size_t bytes);

 private:
  bool refill();

  std::string packed_;
  Source source_;
  std::unique_ptr<z_stream_s> stream_;
  bool is_in_member_ = true;
};

}  // namespace qferry::detail
