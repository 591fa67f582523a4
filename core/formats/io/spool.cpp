#include "core/formats/io/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "core/base/host_memory.hpp"
#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

/// Calls `move`, which is pread or pwrite, until all is moved. False if it fails.
template <class Move, class Byte>
bool move_all(Move move, int descriptor, std::span<Byte> bytes, std::size_t offset) {
  while (!bytes.empty()) {
    const ssize_t count = move(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::size_t>(count);
  }
  return true;
}

}  // namespace

Spool::Spool(std::size_t memory_bytes, std::string purpose, std::filesystem::path folder)
    : memory_bytes_{memory_bytes},
      memory_{allocate_host(memory_bytes)},
      purpose_{std::move(purpose)},
      folder_{std::move(folder)} {}

Spool::~Spool() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Spool::fail() const {
  const std::error_code cause{errno, std::generic_category()};
  throw FileError{
      concat("cannot keep ", purpose_, " in a temporary file: ", cause.message(),
             folder_.empty() ? "; set TMPDIR to a folder with room" : ", in " + folder_.string()),
      cause};
}

// std::tmpfile() would ignore TMPDIR.
void Spool::open_file() {
  std::error_code unusable;
  std::string name = (folder_.empty() ? std::filesystem::temp_directory_path(unusable) : folder_) /
                     ".qferry-XXXXXX";
  errno = unusable.value();
  if (!unusable) descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail();
  unlink(name.c_str());
}

void Spool::append(std::span<const std::byte> bytes) {
  const std::size_t held = std::min(bytes.size(), memory_bytes_ - std::min(memory_bytes_, size_));
  if (held > 0) std::ranges::copy(bytes.first(held), memory_.get() + size_);
  if (held < bytes.size()) {
    if (descriptor_ < 0) open_file();
    if (!move_all(pwrite, descriptor_, bytes.subspan(held), size_ + held - memory_bytes_)) fail();
  }
  size_ += bytes.size();
}

void Spool::read_at(std::size_t offset, std::span<std::byte> target) const {
  const std::size_t held = std::min(target.size(), memory_bytes_ - std::min(memory_bytes_, offset));
  if (held > 0) std::copy_n(memory_.get() + offset, held, target.data());
  if (!move_all(pread, descriptor_, target.subspan(held), offset + held - memory_bytes_)) fail();
}

}  // namespace qferry::detail
