#pragma once

#include <iconv.h>

#include <memory>
#include <string>

#include "core/formats/io/input_file.hpp"

namespace qferry::detail {

/// A file's text without its byte-order mark. Where that names UTF-16 or UTF-32 the text comes as
/// UTF-8, and all other bytes as they are.
class TextInput {
 public:
  explicit TextInput(std::unique_ptr<InputFile> file);

  /// Appends about `bytes`, and gives false at the end. Throws InvalidArgument for broken text.
  bool append_to(std::string& text, std::size_t bytes);
  [[nodiscard]] std::optional<double> share_read() const { return file_->share_read(); }

 private:
  std::unique_ptr<InputFile> file_;
  const char* encoding_ = nullptr;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string unfinished_;  // a character that a read cut in two
};

}  // namespace qferry::detail
