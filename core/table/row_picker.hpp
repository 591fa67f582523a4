#pragma once

#include <random>

#include "core/table/decoder.hpp"
#include "qferry/loader.hpp"

namespace qferry::detail {

struct RowChoice {
  Shard shard = {};
  Nulls nulls = Nulls::error;
  std::optional<std::uint64_t> shuffle_seed = std::nullopt;
  /// Rows are shuffled among the chunks that fill this.
  std::size_t shuffle_bytes = 0;
};

/// A table of known length is shared out in runs, from the first row up to the second. Any other is
/// dealt out row by row.
[[nodiscard]] std::pair<std::int64_t, std::int64_t> rows_of_shard(std::int64_t rows, Shard shard);

/// Neighbouring rows of a chunk.
struct Run {
  std::shared_ptr<const PlacedChunk> from;
  std::int32_t first;
  std::int32_t count;
};

/// Decides which of a table's rows come, and in what order. It copies none.
class RowPicker {
 public:
  RowPicker(Reader& reader, const std::string& name, const RowChoice& choice, DecodeLimits limits,
            const ReadRequest& request);

  /// Of at most `most` rows; unset at the end. Throws where a row cannot be read.
  [[nodiscard]] std::optional<Run> next(std::int64_t most);
  [[nodiscard]] const LoadProgress& progress() const { return progress_; }
  void stop() { decoder_.stop(); }

 private:
  [[nodiscard]] std::optional<std::vector<std::size_t>> choose_parts(const TableLayout& layout);
  void refill();
  /// Gives the memory that the chunk keeps.
  std::size_t add_rows(PlacedChunk placed);

  RowChoice choice_;
  std::mt19937_64 random_;
  std::optional<std::pair<std::int64_t, std::int64_t>> range_;
  std::string name_;
  std::int64_t rows_met_ = 0;  // of the shard
  Decoder decoder_;
  std::deque<Run> ready_;
  bool has_ended_ = false;
  std::exception_ptr error_;
  LoadProgress progress_;
};

}  // namespace qferry::detail
