#include "core/formats/io/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

namespace {

/// A write through a mapping, such as numpy.memmap, moves a file's time only when it dirties a
/// clean page. So clean them if the file is open for writing, which a refused lease shows.
void expose_mapped_writes(int descriptor) {
  fcntl(descriptor, F_SETSIG, SIGURG);  // a lease's usual signal would end the process
  if (fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0) {
    fcntl(descriptor, F_SETLEASE, F_UNLCK);
  } else if (errno == EAGAIN) {
    fdatasync(descriptor);
  }
}

}  // namespace

// Without blocking, so that the wait for a named pipe's writer can be stopped.
InputFile::InputFile(const std::filesystem::path& path,
                     std::shared_ptr<const std::atomic<bool>> stopping)
    : name_{path == "-" ? "standard input" : path.string()}, stopping_{std::move(stopping)} {
  if (is_remote(path)) {
    stamp_ = stamp_of(path);
    if (!stamp_) throw_absent(path);
    read_remote_ = remote_store().open(name_);
    return;
  }
  descriptor_ = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) fail();
  stamp_ = FileStamp::of(descriptor_);
  // Files that the kernel makes up claim to be empty, so those are read as pipes are.
  if (stamp_ && stamp_->size == 0) stamp_.reset();
  if (!stamp_) return;
  expose_mapped_writes(descriptor_);
  position_ = static_cast<std::size_t>(std::max<off_t>(0, lseek(descriptor_, 0, SEEK_CUR)));
}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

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

std::ptrdiff_t InputFile::read_some(std::size_t offset, char* target, std::size_t bytes) const {
  if (!read_remote_) return pread(descriptor_, target, bytes, static_cast<off_t>(offset));
  if (offset >= stamp_->size) return 0;
  return static_cast<std::ptrdiff_t>(
      read_remote_(offset, {target, std::min(bytes, stamp_->size - offset)}));
}

std::size_t InputFile::read_stored(char* target, std::size_t bytes) {
  std::size_t done = 0;
  while (done < bytes && !has_ended_) {
    if (!stamp_) await_data();
    const ssize_t count = stamp_ ? read_some(position_, target + done, bytes - done)
                                 : ::read(descriptor_, target + done, bytes - done);
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count < 0) fail();
    has_ended_ = count == 0;
    done += static_cast<std::size_t>(count);
    position_ += static_cast<std::size_t>(count);
  }
  require_unchanged();
  return done;
}

void InputFile::require_unchanged() const {
  if (stamp_ && (read_remote_ ? stamp_of(name_) : FileStamp::of(descriptor_)) != stamp_)
    throw InvalidArgument{changed_file_complaint};
}

void InputFile::unpack() {
  constexpr int max_layers = 4;  // an archive can hold itself
  for (int layer = 0; layer < max_layers; ++layer) {
    static_cast<void>(peek(packing_magic_bytes));
    ByteSource content = unpacked(peeked_, source_);
    if (!content) return;
    peeked_.clear();
    source_ = std::move(content);
    is_packed_ = true;
  }
}

std::string_view InputFile::peek(std::size_t bytes) {
  if (const std::size_t had = peeked_.size(); had < bytes) {
    peeked_.resize(bytes);
    peeked_.resize(had + source_(peeked_.data() + had, bytes - had));
  }
  return std::string_view{peeked_}.substr(0, bytes);
}

std::size_t InputFile::read(void* target, std::size_t bytes) {
  const std::size_t early = peeked_.copy(static_cast<char*>(target), bytes);
  peeked_.erase(0, early);
  return early + source_(static_cast<char*>(target) + early, bytes - early);
}

std::string InputFile::read_text(std::size_t bytes) {
  std::string text(bytes, '\0');
  text.resize(read(text.data(), bytes));
  return text;
}

std::optional<std::size_t> InputFile::bytes_left() const {
  if (!stamp_ || is_packed_) return std::nullopt;
  return stamp_->size - std::min(stamp_->size, position_ - peeked_.size());
}

std::optional<double> InputFile::share_read() const {
  if (!stamp_) return std::nullopt;
  return std::min(1.0, static_cast<double>(position_) / static_cast<double>(stamp_->size));
}

void InputFile::read_at(std::size_t offset, void* target, std::size_t bytes) const {
  offset += position_ - peeked_.size();
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = read_some(offset + done, static_cast<char*>(target) + done, bytes - done);
    if (count < 0 && errno != EINTR) fail();
    if (count == 0) throw InvalidArgument{changed_file_complaint};
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

}  // namespace qferry::detail
