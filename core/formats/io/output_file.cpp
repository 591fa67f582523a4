#include "qferry/output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry {

using detail::concat;
using detail::parse_whole;
using detail::readable_bytes;

namespace {

namespace fs = std::filesystem;

constexpr mode_t new_file_mode = 0666;

bool names_open_descriptor(const fs::path& path) {
  std::error_code error;
  return fs::is_symlink(path, error) &&
         fs::canonical(path.parent_path(), error).string().starts_with("/proc/");
}

/// Also follows a link to a file that does not exist yet. It stops at the name of an open
/// descriptor, such as /dev/stdout's: replacing its file would leave it with the old one.
fs::path behind_links(fs::path path) {
  constexpr int max_links = 40;
  std::error_code error;
  for (int i = 0; i < max_links && fs::is_symlink(path, error) && !names_open_descriptor(path); ++i)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

/// Opening its name anew would lose its place in the file, and that it appends.
std::optional<int> own_descriptor(const fs::path& path) {
  if (path == "-") return STDOUT_FILENO;
  std::error_code error;
  const fs::path end = behind_links(fs::absolute(path, error));
  if (!fs::equivalent(end.parent_path(), "/proc/self/fd", error)) return std::nullopt;
  return parse_whole<int>(end.filename().string());
}

}  // namespace

OutputFile::OutputFile(const fs::path& path, std::size_t expected_bytes, bool is_shared)
    : path_{path} {
  if (const auto given = own_descriptor(path)) {
    descriptor_ = fcntl(*given, F_DUPFD_CLOEXEC, 0);
    if (descriptor_ < 0) fail();
    if ((fcntl(descriptor_, F_GETFL) & O_APPEND) == 0) start_ = lseek(descriptor_, 0, SEEK_CUR);
    return;
  }
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && (errno != ENOENT || !path.has_filename())) fail();
  if (!exists || S_ISREG(old.st_mode)) target_ = behind_links(fs::absolute(path));
  if (target_.empty() || names_open_descriptor(target_)) {
    target_.clear();
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC | (S_ISREG(old.st_mode) ? O_APPEND : 0));
    if (descriptor_ < 0) fail();
    if (!S_ISREG(old.st_mode)) start_ = lseek(descriptor_, 0, SEEK_CUR);
    return;
  }
  // A rename would get around the old file's write protection.
  if (exists && access(path.c_str(), W_OK) != 0) fail();

  open_draft(expected_bytes, is_shared);
  start_ = 0;
  if (exists) fchmod(descriptor_, old.st_mode & ALLPERMS);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::fail() const {
  const std::error_code cause{errno, std::generic_category()};
  throw FileError{concat("cannot write ", path_.string(), ": ", cause.message()), cause};
}

template <class Create>
void OutputFile::name_draft(Create create) {
  while (true) {
    const fs::path name = target_.parent_path() / concat(".qferry-", std::random_device{}());
    if (create(name.c_str())) {
      draft_ = name;
      return;
    }
    if (errno != EEXIST) fail();
  }
}

void OutputFile::open_draft(std::size_t expected_bytes, bool is_shared) {
  const fs::path folder = target_.parent_path();
  std::error_code unknown;
  const fs::space_info space = fs::space(folder, unknown);
  if (!unknown && space.capacity != 0 && space.free < expected_bytes) {
    throw FileError{concat("cannot write ", path_.string(), ": it needs ",
                           readable_bytes(expected_bytes), " and the disk has ",
                           readable_bytes(space.available), " free")};
  }
  // A draft with no name vanishes even if the process is killed. Naming it later needs /proc.
  if (!is_shared && access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, new_file_mode);
  }
  if (descriptor_ >= 0) return;
  name_draft([this](const char* name) {
    descriptor_ = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, new_file_mode);
    return descriptor_ >= 0;
  });
}

void OutputFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (pollfd watched{descriptor_, POLLOUT, 0}; written < 0 && errno == EAGAIN) {
      poll(&watched, 1, -1);  // the pipe's other users have made it non-blocking
    } else if (written < 0 && errno != EINTR) {
      fail();
    }
    if (written > 0) bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void OutputFile::rewrite_start(std::span<const std::byte> bytes) {
  const off_t end = lseek(descriptor_, 0, SEEK_CUR);
  if (lseek(descriptor_, start_, SEEK_SET) < 0) fail();
  write(bytes);
  if (lseek(descriptor_, end, SEEK_SET) < 0) fail();
}

void OutputFile::flush() {
  if (!target_.empty() && fsync(descriptor_) != 0) fail();
}

void OutputFile::commit() {
  if (target_.empty()) return;
  flush();
  if (draft_.empty()) {
    const std::string unnamed = concat("/proc/self/fd/", descriptor_);
    name_draft([&](const char* name) {
      return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  if (rename(draft_.c_str(), target_.c_str()) != 0) fail();
  draft_.clear();
}

}  // namespace qferry
