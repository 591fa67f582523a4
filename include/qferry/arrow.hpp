// Parquet and Arrow IPC files are decoded by Arrow's own library, which qferry does not link. Its
// plugin brings one. A program that has its own, as Python has pyarrow, can offer that instead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "qferry/api.hpp"

struct ArrowArray;
struct ArrowSchema;

namespace qferry {

enum class ArrowFormat : std::uint8_t { parquet, ipc_file, ipc_stream };

/// Its functions throw InvalidArgument for a damaged file.
class QFERRY_API ArrowFile {
 public:
  /// Gives the next batch of a part, or false at its end.
  using NextBatch = std::function<bool(ArrowArray&)>;

  ArrowFile() = default;
  ArrowFile(const ArrowFile&) = delete;
  ArrowFile& operator=(const ArrowFile&) = delete;
  virtual ~ArrowFile() = default;

  virtual void export_schema(ArrowSchema& schema) = 0;
  /// On any thread. A batch holds just `columns`, which ascend, and about `batch_rows` if it can.
  [[nodiscard]] virtual NextBatch open_part(std::size_t part, const std::vector<int>& columns,
                                            std::int64_t batch_rows, bool uses_threads) = 0;

  /// Row groups, or record batches. A stream is one.
  std::size_t parts = 0;
  std::optional<std::int64_t> rows;
  /// Empty if only reading them would tell.
  std::vector<std::int64_t> part_rows;
  /// Of Parquet's largest row group, with all its columns unpacked.
  std::size_t part_bytes = 0;
};

using ArrowOpener =
    std::function<std::unique_ptr<ArrowFile>(const std::filesystem::path&, ArrowFormat)>;
/// In place of the plugin. Call it before any file is opened.
QFERRY_API void set_arrow_opener(ArrowOpener opener);

}  // namespace qferry

/// What the plugin exports. The caller owns the result.
extern "C" QFERRY_API qferry::ArrowFile* qferry_open_arrow_file(const char* path,
                                                                qferry::ArrowFormat format);
