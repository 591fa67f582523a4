#include "core/formats/io/unicode.hpp"

#include <array>
#include <cerrno>

#include "core/base/text.hpp"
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

}  // namespace

TextInput::TextInput(std::unique_ptr<InputFile> file) : file_{std::move(file)} {
  for (const auto& [mark, encoding] : byte_order_marks) {
    if (file_->peek(mark.size()) != mark) continue;
    static_cast<void>(file_->read_text(mark.size()));
    encoding_ = encoding;
    break;
  }
  if (encoding_ == nullptr) return;
  iconv_t converter = iconv_open("UTF-8", encoding_);
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw InvalidArgument{
        concat("this system cannot decode ", encoding_, "; save the file as UTF-8")};
  converter_.reset(converter);
}

bool TextInput::append_to(std::string& text, std::size_t bytes) {
  std::string& read = converter_ ? unfinished_ : text;
  const std::size_t had = read.size();
  read.resize(had + bytes);
  read.resize(had + file_->read(read.data() + had, bytes));
  const bool has_more = read.size() > had;
  if (unfinished_.empty()) return has_more;

  char* from = unfinished_.data();
  std::size_t left = unfinished_.size();
  std::size_t room = 2 * left;
  text.resize(text.size() + room);
  char* to = text.data() + text.size() - room;
  if (!has_more || (iconv(converter_.get(), &from, &left, &to, &room) != 0 && errno != EINVAL))
    throw InvalidArgument{
        concat("the text starts as ", encoding_, ", but is damaged or truncated")};
  text.resize(text.size() - room);
  unfinished_.erase(0, unfinished_.size() - left);
  return true;
}

}  // namespace qferry::detail
