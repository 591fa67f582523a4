// The rows of one shard of a table, in the order in which they are encoded.
#pragma once

#include "core/pipeline/decoder.hpp"
#include "core/pipeline/permutation.hpp"
#include "qferry/loader.hpp"

namespace qferry::detail {

/// A shuffle mixes the rows of at least this many parts, where a table has them.
inline constexpr std::int64_t parts_mixed_at_once = 64;

struct RowChoice {
  Shard shard = {};
  Nulls nulls = Nulls::error;
  /// A table of known length is cut into runs even if rows are dropped, which makes them uneven.
  bool keeps_runs = false;
  std::optional<std::uint64_t> shuffle_seed = std::nullopt;
  std::uint64_t epoch = 0;
  /// The memory for rows that wait for their turn.
  std::size_t shuffle_bytes = 0;

  /// Decides the order within the shard.
  [[nodiscard]] std::uint64_t order_key() const {
    return mixed(mixed(shuffle_seed.value_or(0), epoch), static_cast<std::uint64_t>(shard.rank));
  }
  /// Decides which rows a shard gets. Ranks with different seeds must still agree on that.
  [[nodiscard]] std::uint64_t deal_key() const {
    return shard.count > 1 ? mixed(0, epoch) : mixed(order_key(), 0);
  }

  /// Whether a shuffle asks the reader for rows by number. Those that are dropped would leave gaps.
  [[nodiscard]] bool indexes(const TableLayout& layout) const;
  /// Whether every shard reads all rows and takes its turns, and not a run of them.
  [[nodiscard]] bool deals(const TableLayout& layout) const;
  /// Whose turn the `row` is, among those that are dealt.
  [[nodiscard]] std::int64_t rank_of(std::int64_t row) const;
  /// Before any are dropped. Unset if the table does not know its length.
  [[nodiscard]] std::optional<std::int64_t> own_rows(const TableLayout& layout) const;
  [[nodiscard]] bool may_drop(const TableLayout& layout) const;
};

/// Neighbouring rows of a chunk.
struct Run {
  std::shared_ptr<const PlacedChunk> from;
  std::int32_t first;
  std::int32_t count;
};

class RowStream {
 public:
  RowStream() = default;
  RowStream(const RowStream&) = delete;
  RowStream& operator=(const RowStream&) = delete;
  virtual ~RowStream() = default;

  /// Of at most `most` rows; unset at the end. Throws where a row cannot be read.
  [[nodiscard]] std::optional<Run> next(std::int64_t most);
  /// Whether next() would give nothing, and not throw. It may have to read on to know.
  [[nodiscard]] bool is_at_end();

  [[nodiscard]] const LoadProgress& progress() const { return progress_; }
  /// At the end: the rows of all shards together.
  [[nodiscard]] virtual std::int64_t rows_of_all() const = 0;
  /// On any thread.
  virtual void stop() = 0;

 protected:
  /// Adds any number of runs to `ready_`, and gives false once no more will follow.
  virtual bool refill() = 0;

  std::deque<Run> ready_;
  LoadProgress progress_;
  /// If it is known, for the share of the progress.
  std::optional<std::int64_t> expected_rows_;

 private:
  bool has_ended_ = false;
  std::exception_ptr error_;
};

}  // namespace qferry::detail
