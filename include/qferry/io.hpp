#pragma once

#include <cstdint>
#include <filesystem>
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

/// Where a table's rows come from. Nothing is read until it is used.
class TableSource {
 public:
  /// A .npy, CSV, Parquet or Arrow IPC file, a packed .npy or CSV file, a folder of such files, or
  /// "-" for standard input.
  TableSource(const std::filesystem::path& path);
  template <class Text, class = std::enable_if_t<std::is_convertible_v<Text, std::string_view>>>
  TableSource(const Text& path) : TableSource{std::filesystem::path{path}} {}
  /// Takes over a stream of Arrow's C interface, which can be read once, and on other threads.
  /// Throws InvalidArgument if it is null or released.
  explicit TableSource(ArrowArrayStream* stream);

  TableSource(const TableSource&) = default;
  TableSource& operator=(const TableSource&) = default;
  ~TableSource() = default;

 private:
  friend detail::Internals;
  explicit TableSource(std::shared_ptr<const detail::Source> state) : state_{std::move(state)} {}

  std::shared_ptr<const detail::Source> state_;
};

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
};

/// The whole table, one sample a row: in its own element type, or as float64 if it is text.
/// Throws FileError, OutOfMemory, or InvalidArgument with the place and cause of bad content.
[[nodiscard]] HostArray read_table(const TableSource& source, const TableOptions& options = {});

/// Writes the whole file or leaves `path` as it was. Throws FileError, and what Array::wait() does.
void write_npy(const std::filesystem::path& path, const Array& array);

}  // namespace qferry
