// Work on a whole table at once. Each call throws as a Loader does, at the first bad row.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "qferry/communicator.hpp"
#include "qferry/loader.hpp"
#include "qferry/measure.hpp"

namespace qferry {

/// What a table's rows are. An input with one axis is one sample, but a column of indices.
/// Points have three columns, which are put in the order x, y, z by their names where those tell.
enum class TableUse : std::uint8_t { samples, indices, points };

/// What read_table() gives, with what was learnt in reading it.
class QFERRY_API Table {
 public:
  /// Of several ranks, each reads its own run of the rows, which may be empty.
  explicit Table(const TableSource& source, const TableOptions& options = {},
                 TableUse use = TableUse::samples, Communicator& comm = Communicator::alone());

  [[nodiscard]] HostArray values() const;
  /// Empty if the columns have none.
  [[nodiscard]] const std::vector<std::string>& names() const;
  /// Whether the input had one axis.
  [[nodiscard]] bool is_vector() const;
  /// What was left out unasked, for the user to see.
  [[nodiscard]] const std::vector<std::string>& notes() const;
  /// Of all ranks together.
  [[nodiscard]] const LoadProgress& progress() const;
  /// The rows of the ranks before this one.
  [[nodiscard]] std::int64_t first_row() const;

  /// Runs `work` on the values, and gives a BadRow that it throws that row's place in the file.
  void blaming(const std::function<void()>& work) const;
  /// Throws the BadRow that encoding would, but for an angle that overflows, and makes no state.
  void validate(const Encoding& encoding, int qubits) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Throws InvalidArgument if two tables whose rows are compared have other names, or another order.
QFERRY_API void require_same_columns(const std::vector<std::string>& x,
                                     const std::vector<std::string>& y);

/// As in LoadOptions.
struct TableEncodeOptions {
  TableOptions table = {};
  EncodeOptions encode = {};
  std::optional<std::size_t> memory_budget = std::nullopt;
  /// For a FileEncoder: if there are any, it writes their expectation values in place of the
  /// states.
  std::vector<Observable> observables = {};
};

/// Later releases may append fields.
struct EncodedTable {
  /// Finished, and free of bad rows.
  Array states;
  LoadProgress progress;
  // As in Table.
  bool is_vector = false;
  std::vector<std::string> notes = {};
};

/// All the states in one array. The host never holds all the samples.
[[nodiscard]] QFERRY_API EncodedTable encode_table(const Stream& stream, const TableSource& source,
                                                   const Encoding& encoding,
                                                   const TableEncodeOptions& options = {});

/// Encodes a table of any size into a .npy file. Of several ranks, each takes a run of the rows.
/// Call one of write() and validate(), once.
class QFERRY_API FileEncoder {
 public:
  /// As Loader's constructor. Several ranks count the rows first, if the table does not tell.
  FileEncoder(Device device, const TableSource& source, const Encoding& encoding,
              const TableEncodeOptions& options = {}, Communicator& comm = Communicator::alone());
  FileEncoder(const FileEncoder&) = delete;
  FileEncoder& operator=(const FileEncoder&) = delete;
  ~FileEncoder();

  [[nodiscard]] const LoadEstimate& estimate() const;
  [[nodiscard]] const std::vector<std::string>& notes() const;

  /// The file appears whole or not at all. Where states dwarf their samples, all rows of a file are
  /// validated first, so that a late bad one is found early. Gives the progress of all ranks.
  LoadProgress write(const std::filesystem::path& path);
  /// As Table::validate(), for this rank's rows. `on_rows` is shown each batch that has passed.
  LoadProgress validate(const std::function<void(const ConstView&)>& on_rows);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace qferry
