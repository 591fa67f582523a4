#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <system_error>

#include "qferry/api.hpp"

namespace qferry {

/// The base of every exception that qferry defines. Its message is UTF-8 without control codes,
/// whatever the file or the name that it quotes.
class QFERRY_API Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message);
};

/// A wrong name, shape, type, pointer or file content.
class QFERRY_API InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A sample that has no state: NaN, infinity, zero length or an impossible index.
class QFERRY_API BadRow : public InvalidArgument {
 public:
  BadRow(std::int64_t row, const std::string& cause);
  /// `place` stands for "row 7" in the message.
  BadRow(std::int64_t row, const std::string& cause, const std::string& place);

  /// The lowest bad row of the call, counted from 0.
  [[nodiscard]] std::int64_t row() const noexcept { return row_; }
  /// The message without the row.
  [[nodiscard]] const char* cause() const noexcept;

 private:
  std::int64_t row_;
  std::size_t cause_offset_;
};

/// A solve or a log-determinant was given the factor of a matrix that has none.
class QFERRY_API NotPositiveDefinite : public InvalidArgument {
 public:
  explicit NotPositiveDefinite(std::int64_t matrix);

  /// The lowest such matrix of the batch, counted from 0.
  [[nodiscard]] std::int64_t matrix() const noexcept { return matrix_; }

 private:
  std::int64_t matrix_;
};

/// An allocation that does not fit. The library stays usable.
class QFERRY_API OutOfMemory : public Error {
 public:
  OutOfMemory(const std::string& place, std::size_t requested_bytes, std::size_t free_bytes);
  OutOfMemory(const std::string& place, std::size_t requested_bytes, std::size_t free_bytes,
              const std::string& advice);

  [[nodiscard]] std::size_t requested_bytes() const noexcept { return requested_bytes_; }
  [[nodiscard]] std::size_t free_bytes() const noexcept { return free_bytes_; }

 private:
  std::size_t requested_bytes_;
  std::size_t free_bytes_;
};

/// A device that is absent, or a failure that its driver reported.
class QFERRY_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// The ordering checker found two uses of the same memory that nothing orders.
class QFERRY_API OrderingError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A file that the operating system would not read or write.
class QFERRY_API FileError : public Error {
 public:
  explicit FileError(const std::string& message, std::error_code code = {})
      : Error{message}, code_{code} {}

  /// The system's reason, where it gave one.
  [[nodiscard]] std::error_code code() const noexcept { return code_; }

 private:
  std::error_code code_;
};

}  // namespace qferry
