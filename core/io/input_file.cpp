#include "core/io/input_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/memory/host_memory.hpp"
#include "core/runtime/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

InputFile::InputFile(const std::filesystem::path& path)
    : path_{path}, file_{std::fopen(path.c_str(), "rbe")} {
  if (!file_) fail();
}

void InputFile::fail() const {
  const std::error_code cause{errno, std::generic_category()};
  throw FileError{concat("cannot read ", path_.string(), ": ", cause.message()), cause};
}

std::size_t InputFile::read(void* target, std::size_t bytes) {
  const std::size_t count = bytes == 0 ? 0 : std::fread(target, 1, bytes, file_.get());
  if (std::ferror(file_.get()) != 0) fail();
  return count;
}

std::string InputFile::read_text(std::size_t bytes) {
  std::string text(bytes, '\0');
  text.resize(read(text.data(), bytes));
  return text;
}

void InputFile::append_rest(std::string& text) {
  constexpr std::size_t block_bytes = std::size_t{1} << 20;
  const std::size_t expected = bytes_left().value_or(0);
  if (const std::size_t free = free_host_bytes(); expected > free) {
    throw OutOfMemory{"the host", expected, free};
  }
  text.reserve(text.size() + expected);
  for (std::string block; !(block = read_text(block_bytes)).empty();) text += block;
}

FileBytes InputFile::map_whole() {
  const std::size_t size = bytes_left().value_or(0);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file_.get()), 0);
  if (start != MAP_FAILED) {
    return {{static_cast<const std::byte*>(start), size},
            std::shared_ptr<void>{start, [size](void* same) { munmap(same, size); }}};
  }
  const auto text = std::make_shared<std::string>();
  append_rest(*text);
  return {std::as_bytes(std::span{*text}), text};
}

std::optional<std::size_t> InputFile::bytes_left() const {
  struct stat facts {};
  if (fstat(fileno(file_.get()), &facts) != 0 || !S_ISREG(facts.st_mode)) return std::nullopt;
  return static_cast<std::size_t>(std::max<off_t>(0, facts.st_size - ftello(file_.get())));
}

}  // namespace qferry::detail
