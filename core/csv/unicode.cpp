#include "core/csv/unicode.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/runtime/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::array<std::pair<std::string_view, const char*>, 5> byte_order_marks{{
    {"\xEF\xBB\xBF", nullptr},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
}};

/// Takes all whole characters off `source`. False if one is not of that encoding.
bool append_as_utf8(std::string& text, std::string_view& source, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw InvalidArgument{
        concat("this system cannot decode ", encoding, "; save the file as UTF-8")};
  }
  const std::unique_ptr<void, int (*)(iconv_t)> closer{converter, iconv_close};
  std::size_t room = 3 * source.size();
  text.resize(text.size() + room);
  char* to = text.data() + text.size() - room;
  char* from = const_cast<char*>(source.data());
  std::size_t left = source.size();
  const bool is_good = iconv(converter, &from, &left, &to, &room) == 0 || errno == EINVAL;
  text.resize(text.size() - room);
  source = {from, left};
  return is_good;
}

}  // namespace

TextInput::TextInput(std::unique_ptr<InputFile> file) : file_{std::move(file)} {
  const std::string start{file_->peek(4)};
  for (const auto& [mark, encoding] : byte_order_marks) {
    if (!start.starts_with(mark)) continue;
    wide_encoding_ = encoding;
    static_cast<void>(file_->read_text(mark.size()));
    return;
  }
  // With no mark, every other byte of UTF-16 is zero.
  if (start.size() == 4 && std::ranges::count(start, '\0') == 2) {
    if (start[1] == 0 && start[3] == 0) wide_encoding_ = "UTF-16LE";
    if (start[0] == 0 && start[2] == 0) wide_encoding_ = "UTF-16BE";
  }
}

bool TextInput::append_to(std::string& text, std::size_t bytes) {
  std::string& read = wide_encoding_ != nullptr ? unfinished_ : text;
  const std::size_t had = read.size();
  read.resize(had + bytes);
  read.resize(had + file_->read(read.data() + had, bytes));
  const bool has_more = read.size() > had;
  if (wide_encoding_ == nullptr || unfinished_.empty()) return has_more;
  std::string_view rest = unfinished_;
  if (!has_more || !append_as_utf8(text, rest, wide_encoding_)) {
    throw InvalidArgument{
        concat("the text starts as ", wide_encoding_, ", but is damaged or truncated")};
  }
  unfinished_.erase(0, unfinished_.size() - rest.size());
  return true;
}

std::string as_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string{text};
  std::string converted;
  for (const char* encoding : {"UTF-8", "CP1252", "LATIN1"}) {
    converted.clear();
    std::string_view rest = text;
    if (append_as_utf8(converted, rest, encoding) && rest.empty()) break;
  }
  return converted;
}

}  // namespace qferry::detail
