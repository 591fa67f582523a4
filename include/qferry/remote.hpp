// Tables at s3:// and gs:// are read through a client that the program brings, as Python brings
// pyarrow's. The library itself opens no connection.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qferry/api.hpp"

namespace qferry {

/// Any thread may call it. Its functions throw FileError.
class QFERRY_API RemoteStore {
 public:
  struct Facts {
    std::size_t size;
    /// Changes whenever the file is replaced.
    std::int64_t version;
  };
  /// Gives how many bytes it has read from that offset on.
  using ReadAt = std::function<std::size_t(std::size_t offset, std::span<char> target)>;

  RemoteStore() = default;
  RemoteStore(const RemoteStore&) = delete;
  RemoteStore& operator=(const RemoteStore&) = delete;
  virtual ~RemoteStore() = default;

  /// Unset if there is no such file.
  [[nodiscard]] virtual std::optional<Facts> facts_of(const std::string& url) = 0;
  /// The names of all files below a folder, from there on. Empty if there is no such folder.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& url) = 0;
  [[nodiscard]] virtual ReadAt open(const std::string& url) = 0;
};

/// Call it before any file is opened. The opener of Arrow's files must then take URLs too.
QFERRY_API void set_remote_store(std::unique_ptr<RemoteStore> store);

}  // namespace qferry
