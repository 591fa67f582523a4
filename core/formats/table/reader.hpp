// What a file format implements. A table is cut into parts, which threads decode at once.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "core/formats/table/block_pool.hpp"
#include "qferry/error.hpp"
#include "qferry/io.hpp"

namespace qferry::detail {

inline constexpr std::size_t default_piece_bytes = std::size_t{4} << 20;

struct ReadRequest {
  TableOptions table = {};
  std::optional<std::string> labels = std::nullopt;
  std::optional<DType> label_dtype = std::nullopt;
  bool labels_are_text = false;
  /// For a text file whose own numbers show none.
  std::optional<char> folder_decimal = std::nullopt;
  /// Names that `exclude` may hold though the table lacks them: the keys in a folder's names.
  std::vector<std::string> keys = {};
  /// Whether an array with one axis is rows of one value, and not one row.
  bool vector_is_column = false;
  /// About what a chunk should hold.
  std::size_t piece_bytes = default_piece_bytes;
  std::shared_ptr<BlockPool> blocks = std::make_shared<BlockPool>();
  /// Ends the wait for a pipe.
  std::shared_ptr<std::atomic<bool>> stopping = std::make_shared<std::atomic<bool>>(false);

  /// As its user would type it, in a shell or in Python.
  [[nodiscard]] std::string option(std::string_view name, std::string_view value) const;
  /// The same for an option that lists columns.
  [[nodiscard]] std::string option(std::string_view name,
                                   std::span<const std::string> columns) const;
  /// For a row whose `column` has no value.
  [[nodiscard]] std::string null_complaint(std::string_view column) const;
  /// At least one.
  [[nodiscard]] std::int64_t rows_per_piece(std::size_t row_bytes) const;
};

/// Some decoded rows. Rows and lines count from the chunk's start.
struct Chunk {
  /// Host memory with its owner, of any strides and alignment. A missing value is zero.
  ViewState samples;
  ViewState labels = {};
  std::vector<std::string> label_texts = {};
  /// The rows that lack a value, in order.
  std::vector<std::int32_t> incomplete = {};
  /// What is wrong with the row after the last. Nothing follows it.
  std::optional<std::string> fault = std::nullopt;
  /// The memory that it keeps.
  std::size_t bytes = 0;
  /// If set, `samples` has no memory, and this reads some of its rows to a row-major `target`.
  std::function<void(std::int64_t first, std::int64_t count, void* target)> read_rows = nullptr;

  // Of text alone.
  std::vector<std::int32_t> lines = {};  // of each row, and then of the fault
  std::int64_t line_count = 0;
  std::int64_t empty_rows = 0;

  [[nodiscard]] std::int64_t rows() const { return samples.shape.rows; }
};

/// Blocks while too much is decoded already, and throws to stop the work.
using Emit = std::function<void(Chunk)>;

struct Part {
  /// Any thread may run it, while the reader lives.
  std::function<void(const Emit&)> decode;
  /// Its place in its file. Unset: it goes on from the part before.
  std::optional<std::int64_t> first_row = std::nullopt;
  std::optional<std::int64_t> first_line = std::nullopt;
  /// Of the whole input, once it is done.
  std::optional<double> share = std::nullopt;
  /// Set by a folder.
  std::optional<std::string> file = std::nullopt;
};

struct TableLayout {
  /// A chunk may hold a narrower type.
  DType dtype = DType::float64;
  std::int64_t width = 0;
  std::optional<DType> label_dtype = std::nullopt;
  bool has_text_labels = false;
  /// Of the samples' columns, where they have any.
  std::vector<std::string> names = {};
  /// The input has one axis.
  bool is_vector = false;

  std::optional<std::int64_t> rows = std::nullopt;
  /// Empty unless the parts can be read in any order.
  std::vector<std::int64_t> part_rows = {};
  /// Whether Reader::take() works.
  bool can_index = false;
  /// False for arrays, which have no nulls.
  bool may_lack_values = true;
  /// Of text alone. The decimal mark is unset unless a number has shown it.
  std::optional<char> separator = std::nullopt;
  std::optional<char> decimal = std::nullopt;
  /// What decoding one part takes, at most.
  std::size_t working_bytes = 0;
  /// What was left out unasked, for the user to see.
  std::vector<std::string> notes = {};
};

/// Its constructor fills the layout.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  /// Unset past the last. One thread asks at a time, and for 0, 1, 2, ... unless there are
  /// `part_rows`.
  [[nodiscard]] virtual std::optional<Part> part(std::size_t index) = 0;

  /// These rows, in this order.
  [[nodiscard]] virtual Chunk take(std::span<const std::int64_t> /*rows*/) const {
    throw Error{"the table cannot be indexed"};
  }

  /// Allows chunks with `read_rows`, which spare a copy where a file holds the rows as they are.
  virtual void allow_unread_chunks() {}

  TableLayout layout;
};

/// A folder passes over such a file.
class EmptyFile : public InvalidArgument {
 public:
  EmptyFile() : InvalidArgument{"the file is empty"} {}
};

struct Source {
  /// For messages. Empty if it has none.
  std::string name;
  std::function<std::unique_ptr<Reader>(const ReadRequest&)> open;
  /// False for a pipe and for a stream.
  bool can_reopen = false;
  /// Set for a stream that is known to end, as a data frame's does.
  bool is_finite = false;
};

/// Opens it, and names it in what that throws.
[[nodiscard]] std::unique_ptr<Reader> open_reader(const Source& source, const ReadRequest& request);

/// Throws InvalidArgument for a row of more values than any GPU could hold the state of.
void require_row_fits(std::int64_t values);

/// `name` if an option can carry it, and else the column's position.
[[nodiscard]] std::string name_for_option(const std::string& name, std::size_t position);

/// How many rows of this size are worth a thread's turn, when each is fetched by itself.
[[nodiscard]] std::int64_t rows_per_take_grain(std::size_t row_bytes);

/// `rows` cut into runs of `each`.
[[nodiscard]] std::vector<std::int64_t> even_parts(std::int64_t rows, std::int64_t each);

}  // namespace qferry::detail
