#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <span>
#include <stdexcept>
#include <string>

namespace qferry::test {

/// A file that never touches a disk, for the fuzzers.
class MemoryFile {
 public:
  explicit MemoryFile(std::span<const std::byte> content) {
    if (write(descriptor_, content.data(), content.size()) < 0)
      throw std::runtime_error{"no memory file"};
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_ = memfd_create("input", 0);
};

}  // namespace qferry::test
