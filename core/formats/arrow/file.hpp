// Parquet and Arrow IPC are decoded by Arrow's own library, which core does not link: a plugin
// brings it, or Python does.
#pragma once

#include <filesystem>

#include "core/formats/arrow/abi.hpp"
#include "core/formats/io/input_file.hpp"
#include "core/formats/table/reader.hpp"

namespace qferry::detail {

enum class ArrowFormat : std::uint8_t { parquet, ipc_file, ipc_stream };

/// Its functions throw InvalidArgument for a damaged file.
class ArrowFile {
 public:
  /// Gives the next batch of a part, or false at its end.
  using NextBatch = std::function<bool(abi::Values&)>;

  ArrowFile() = default;
  ArrowFile(const ArrowFile&) = delete;
  ArrowFile& operator=(const ArrowFile&) = delete;
  virtual ~ArrowFile() = default;

  virtual void export_schema(abi::Schema& schema) = 0;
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
/// In place of the plugin. Called before any file is opened.
void set_arrow_opener(ArrowOpener opener);

[[nodiscard]] std::unique_ptr<Reader> open_arrow_file(std::unique_ptr<InputFile> input,
                                                      const std::filesystem::path& path,
                                                      ArrowFormat format,
                                                      const ReadRequest& request);

}  // namespace qferry::detail

/// What the plugin exports. The caller owns the result.
extern "C" qferry::detail::ArrowFile* qferry_open_arrow_file(const char* path,
                                                             qferry::detail::ArrowFormat format);
