#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "qferry/array.hpp"
#include "qferry/host_array.hpp"

struct ArrowArrayStream;

namespace qferry {

namespace detail {
struct Source;
}

/// A table in host memory, which must be qferry's or be `owned_by` something, and must not change.
struct TableArrays {
  ConstView samples;
  /// Whether they stand for an array with one axis, as its one row.
  bool is_vector = false;
  /// One column, or texts, or neither.
  std::optional<ConstView> labels = std::nullopt;
  std::optional<std::vector<std::string>> label_texts = std::nullopt;
  /// The file that they are mapped from, if any. It is named in messages, and watched for changes.
  std::string path = {};
};

/// Where a table's rows come from. Nothing is read until it is used.
class QFERRY_API TableSource {
 public:
  /// A .npy, CSV, Parquet or Arrow IPC file, a packed .npy or CSV file, a folder of such files, or
  /// "-" for standard input.
  TableSource(const std::filesystem::path& path);
  template <class Text, class = std::enable_if_t<std::is_convertible_v<Text, std::string_view>>>
  TableSource(const Text& path) : TableSource{std::filesystem::path{path}} {}
  /// Takes over a stream of Arrow's C interface, which can be read once, and on other threads.
  /// Throws InvalidArgument if it is null or released. One that `is_finite`, as a data frame's is,
  /// may be read to its end before a shuffle gives its first batch.
  explicit TableSource(ArrowArrayStream* stream, bool is_finite = false);
  /// Throws InvalidArgument for memory that has no owner, or is a GPU's.
  explicit TableSource(TableArrays arrays);

  TableSource(const TableSource&) = default;
  TableSource& operator=(const TableSource&) = default;
  ~TableSource() = default;

  /// For messages. Empty if it has none.
  [[nodiscard]] const std::string& name() const;
  /// False for a pipe and for a stream.
  [[nodiscard]] bool can_reopen() const;

 private:
  friend detail::Internals;
  explicit TableSource(std::shared_ptr<const detail::Source> state) : state_{std::move(state)} {}

  std::shared_ptr<const detail::Source> state_;
};

/// Whether a file at `path`, which need not exist yet, would be a part of the table in `folder`.
[[nodiscard]] QFERRY_API bool would_join_table(const std::filesystem::path& folder,
                                               const std::filesystem::path& path);

struct LoadProgress {
  /// Handed out so far.
  std::int64_t rows = 0;
  /// From 0 to 1. Unset for a pipe or a stream.
  std::optional<double> share = std::nullopt;
  /// By the policy for nulls.
  std::int64_t dropped_rows = 0;
  std::int64_t filled_rows = 0;
  /// Lines of CSV that held only separators, and were skipped.
  std::int64_t empty_rows = 0;
  /// Set during a pass that only looks for bad rows.
  bool is_validating = false;
};

/// What the user should be told of rows that were left out or changed.
[[nodiscard]] QFERRY_API std::vector<std::string> remarks_on(const LoadProgress& progress);

/// Called on the caller's thread, several times a second during long work. What it throws ends the
/// call.
using Watcher = std::function<void(const LoadProgress&)>;

/// How messages write an option: --exclude a, or exclude='a'.
enum class Spelling : std::uint8_t { flags, keywords };

/// What becomes of a row that lacks a value.
enum class Nulls : std::uint8_t { error, zero, drop };

/// A column is given by its name, in any letter case, or failing that by its position: from 0,
/// or from -1 at the end.
struct TableOptions {
  /// The columns to read, in this order. Empty: all of them.
  std::vector<std::string> columns = {};
  std::vector<std::string> exclude = {};
  Nulls nulls = Nulls::error;
  // For CSV that could be read in two ways. Unset: as the file shows.
  std::optional<bool> header = std::nullopt;
  /// '.' or ','.
  std::optional<char> decimal = std::nullopt;
  Spelling spelling = Spelling::flags;
  Watcher watcher = nullptr;
};

/// The whole table, one sample a row: in its own element type, or as float64 if it is text.
/// Throws FileError, OutOfMemory, or InvalidArgument with the place and cause of bad content.
[[nodiscard]] QFERRY_API HostArray read_table(const TableSource& source,
                                              const TableOptions& options = {});

/// Writes the whole file or leaves `path` as it was. Throws FileError, and what Array::wait() does.
QFERRY_API void write_npy(const std::filesystem::path& path, const Array& array);

}  // namespace qferry
