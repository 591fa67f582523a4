#include "core/io/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/io/gzip.hpp"
#include "core/memory/host_memory.hpp"
#include "core/runtime/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

/// Files that the kernel makes up claim to be empty, so those are read as pipes are.
std::optional<std::size_t> size_of_file(int descriptor) {
  struct stat facts {};
  if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size == 0)
    return std::nullopt;
  return static_cast<std::size_t>(facts.st_size);
}

[[noreturn]] void refuse_shrunk() {
  throw InvalidArgument{"the file was truncated while it was being read"};
}

FileBytes map_bytes(int descriptor, std::size_t offset, std::size_t bytes, int flags) {
  const std::size_t lead = offset % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* start = mmap(nullptr, lead + bytes, PROT_READ, MAP_PRIVATE | flags, descriptor,
                     static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) return {};
  return {{static_cast<const std::byte*>(start) + lead, bytes},
          std::shared_ptr<void>{start, [size = lead + bytes](void* same) { munmap(same, size); }}};
}

}  // namespace

// Without blocking, so that the wait for a named pipe's writer can be stopped.
InputFile::InputFile(const std::filesystem::path& path,
                     std::shared_ptr<const std::atomic<bool>> stopping)
    : name_{path == "-" ? "standard input" : path.string()},
      stopping_{std::move(stopping)},
      descriptor_{path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)} {
  if (descriptor_ < 0) fail();
  size_ = size_of_file(descriptor_);
  if (size_)
    position_ = static_cast<std::size_t>(std::max<off_t>(0, lseek(descriptor_, 0, SEEK_CUR)));
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::fail() const {
  const std::error_code cause{errno, std::generic_category()};
  throw FileError{concat("cannot read ", name_, ": ", cause.message()), cause};
}

void InputFile::await_data() const {
  constexpr int milliseconds = 50;
  for (pollfd watched{descriptor_, POLLIN, 0}; poll(&watched, 1, milliseconds) <= 0;) {
    if (stopping_ && *stopping_) throw Error{"the reading was stopped"};
  }
}

std::size_t InputFile::read_stored(char* target, std::size_t bytes) {
  std::size_t done = 0;
  while (done < bytes && !has_ended_) {
    if (!size_) await_data();
    const ssize_t count =
        size_ ? pread(descriptor_, target + done, bytes - done, static_cast<off_t>(position_))
              : ::read(descriptor_, target + done, bytes - done);
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count < 0) fail();
    has_ended_ = count == 0;
    done += static_cast<std::size_t>(count);
    position_ += static_cast<std::size_t>(count);
  }
  if (has_ended_ && size_of_file(descriptor_) < size_) refuse_shrunk();
  return done;
}

std::size_t InputFile::read_unpacked(char* target, std::size_t bytes) {
  return gzip_ ? gzip_->read(target, bytes) : read_stored(target, bytes);
}

void InputFile::unpack_gzip() {
  if (!peek(2).starts_with("\x1F\x8B")) return;
  gzip_ = std::make_unique<GzipReader>(
      std::exchange(peeked_, {}),
      [this](char* target, std::size_t bytes) { return read_stored(target, bytes); });
}

std::string_view InputFile::peek(std::size_t bytes) {
  if (const std::size_t had = peeked_.size(); had < bytes) {
    peeked_.resize(bytes);
    peeked_.resize(had + read_unpacked(peeked_.data() + had, bytes - had));
  }
  return std::string_view{peeked_}.substr(0, bytes);
}

std::size_t InputFile::read(void* target, std::size_t bytes) {
  const std::size_t early = peeked_.copy(static_cast<char*>(target), bytes);
  peeked_.erase(0, early);
  return early + read_unpacked(static_cast<char*>(target) + early, bytes - early);
}

std::string InputFile::read_text(std::size_t bytes) {
  std::string text(bytes, '\0');
  text.resize(read(text.data(), bytes));
  return text;
}

FileBytes InputFile::map_whole() {
  if (FileBytes whole = map_bytes(descriptor_, position_, bytes_left().value_or(0), 0); whole.owner)
    return whole;
  constexpr std::size_t block_bytes = std::size_t{1} << 20;
  const auto text = std::make_shared<std::string>();
  for (std::string block; !(block = read_text(block_bytes)).empty();) *text += block;
  return {std::as_bytes(std::span{*text}), text};
}

std::optional<std::size_t> InputFile::bytes_left() const {
  if (!size_ || gzip_) return std::nullopt;
  return *size_ - std::min(*size_, position_ - peeked_.size());
}

std::optional<double> InputFile::share_read() const {
  if (!size_) return std::nullopt;
  return std::min(1.0, static_cast<double>(position_) / static_cast<double>(*size_));
}

void InputFile::read_at(std::size_t offset, void* target, std::size_t bytes) const {
  offset += position_ - peeked_.size();
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = pread(descriptor_, static_cast<char*>(target) + done, bytes - done,
                                static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail();
    if (count == 0) refuse_shrunk();
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

FileBytes InputFile::map(std::size_t offset, std::size_t bytes) const {
  if (size_of_file(descriptor_) < size_) refuse_shrunk();
  FileBytes mapped =
      map_bytes(descriptor_, position_ - peeked_.size() + offset, bytes, MAP_POPULATE);
  if (mapped.owner) return mapped;
  const auto copy = allocate_host(bytes);  // not every file system maps
  read_at(offset, copy.get(), bytes);
  return {{copy.get(), bytes}, copy};
}

}  // namespace qferry::detail
