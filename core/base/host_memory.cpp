#include "core/base/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#include "qferry/error.hpp"
#include "qferry/view.hpp"

// These do nothing without AddressSanitizer, which is told where a block starts and ends.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace qferry::detail {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
// Below this, reading the limits would cost more than the allocation.
constexpr std::size_t checked_bytes = std::size_t{32} << 20;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// The number behind `key` in a file of "key number" lines, or the first word for an empty key.
std::optional<std::size_t> read_number(const std::string& path, const std::string& key = "") {
  std::ifstream file{path};
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional{number} : std::nullopt;
}

struct GroupMemory {
  std::size_t limit = unlimited;
  std::size_t free = unlimited;
};

/// Containers and batch schedulers set a limit on the process's group or on one of its parents.
GroupMemory group_memory() {
  GroupMemory tightest;
  std::ifstream groups{"/proc/self/cgroup"};
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::string root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    const std::string group = line.substr(line.rfind(':') + 1) + '/';
    for (auto end = group.find('/'); end != std::string::npos; end = group.find('/', end + 1)) {
      const std::string files = root + group.substr(0, end) + "/memory.";
      const auto limit = read_number(files + (unified ? "max" : "limit_in_bytes"));
      if (!limit) continue;
      const auto used = read_number(files + "stat", unified ? "anon" : "total_rss").value_or(0);
      tightest.limit = std::min(tightest.limit, *limit);
      tightest.free = std::min(tightest.free, *limit - std::min(used, *limit));
    }
  }
  return tightest;
}

}  // namespace

std::size_t total_host_bytes() {
  const auto installed = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(installed, group_memory().limit);
}

std::size_t free_host_bytes() {
  const auto kibibytes = read_number("/proc/meminfo", "MemAvailable:");
  return std::min(kibibytes ? *kibibytes * 1024 : total_host_bytes(), group_memory().free);
}

bool fits_host(std::size_t bytes) { return bytes < checked_bytes || bytes <= free_host_bytes(); }

void* try_allocate_host(std::size_t bytes) {
  if (!fits_host(bytes)) return nullptr;
  const bool huge = bytes >= 2 * huge_page_bytes;
  // Not posix_memalign: before glibc 2.38 it cannot reuse a freed block for one of the same size,
  // so a loop over batches would keep many times the memory that it uses.
  const std::size_t alignment = huge ? huge_page_bytes : block_alignment;
  auto* whole = static_cast<std::byte*>(std::malloc(bytes + alignment));
  if (whole == nullptr) return nullptr;
  const std::size_t lead = alignment - reinterpret_cast<std::uintptr_t>(whole) % alignment;
  std::byte* block = whole + lead;
  std::memcpy(block - sizeof whole, &whole, sizeof whole);
  ASAN_POISON_MEMORY_REGION(whole, lead);
  ASAN_POISON_MEMORY_REGION(block + bytes, alignment - lead);
  // Faulting in small pages takes several times as long as filling them.
  if (huge) madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

void free_host(void* block) noexcept {
  if (block == nullptr) return;
  void** whole = static_cast<void**>(block) - 1;
  ASAN_UNPOISON_MEMORY_REGION(whole, sizeof *whole);
  std::free(*whole);
}

std::shared_ptr<std::byte> allocate_host(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  void* block = try_allocate_host(bytes);
  if (block == nullptr) throw OutOfMemory{"the host", bytes, free_host_bytes()};
  return {static_cast<std::byte*>(block), free_host};
}

}  // namespace qferry::detail
