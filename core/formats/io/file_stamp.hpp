#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <utility>

namespace qferry::detail {

/// Tells a plain file from any other, and from itself once it has been written to.
struct FileStamp {
  /// The device and the inode.
  std::pair<std::uint64_t, std::uint64_t> identity;
  std::size_t size;
  std::pair<std::int64_t, std::int64_t> written_at;

  /// Unset for what is no plain file.
  [[nodiscard]] static std::optional<FileStamp> of(const struct stat& facts) {
    if (!S_ISREG(facts.st_mode)) return std::nullopt;
    return FileStamp{{facts.st_dev, facts.st_ino},
                     static_cast<std::size_t>(facts.st_size),
                     {facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec}};
  }
  [[nodiscard]] static std::optional<FileStamp> of(int descriptor) {
    struct stat facts {};
    return fstat(descriptor, &facts) == 0 ? of(facts) : std::nullopt;
  }
  [[nodiscard]] static std::optional<FileStamp> of(const std::filesystem::path& path) {
    struct stat facts {};
    return stat(path.c_str(), &facts) == 0 ? of(facts) : std::nullopt;
  }

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

inline constexpr const char* changed_file_complaint = "the file changed while it was being read";

}  // namespace qferry::detail
