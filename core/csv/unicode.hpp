#pragma once

#include <memory>
#include <string>

#include "core/io/input_file.hpp"

namespace qferry::detail {

/// A file's text without its byte-order mark. UTF-16 and UTF-32 come as UTF-8, and all else as it
/// is.
class TextInput {
 public:
  explicit TextInput(std::unique_ptr<InputFile> file);

  /// Appends about `bytes`, and gives false at the end. Throws InvalidArgument for broken text.
  bool append_to(std::string& text, std::size_t bytes);
  [[nodiscard]] std::optional<double> share_read() const { return file_->share_read(); }

 private:
  std::unique_ptr<InputFile> file_;
  const char* wide_encoding_ = nullptr;
  std::string unfinished_;  // a character that a read cut in two
};

/// What is not UTF-8 already is read as Windows' form of Latin-1.
[[nodiscard]] std::string as_utf8(std::string_view text);

}  // namespace qferry::detail
