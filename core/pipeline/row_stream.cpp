#include "core/pipeline/row_stream.hpp"

#include "core/base/dtype.hpp"

namespace qferry::detail {

bool RowChoice::may_drop(const TableLayout& layout) const {
  const bool may_lack_label = layout.label_dtype && !is_integer(*layout.label_dtype);
  return nulls == Nulls::drop && (layout.may_lack_values || may_lack_label);
}

bool RowChoice::indexes(const TableLayout& layout) const {
  return shuffle_seed && layout.can_index && !may_drop(layout);
}

bool RowChoice::deals(const TableLayout& layout) const {
  if (!layout.rows) return true;
  if (shard.count == 1 || keeps_runs || indexes(layout)) return false;
  // A run of few parts is no fair sample of the table.
  return may_drop(layout) ||
         (shuffle_seed && std::ssize(layout.part_rows) < parts_mixed_at_once * shard.count);
}

std::int64_t RowChoice::rank_of(std::int64_t row) const {
  const auto count = static_cast<std::uint64_t>(shard.count);
  const auto place = static_cast<std::uint64_t>(row);
  // Each turn gives every shard one row, and a shuffle starts each turn with another shard.
  const std::uint64_t start = shuffle_seed ? mixed(deal_key(), place / count) % count : 0;
  return static_cast<std::int64_t>((place + start) % count);
}

std::optional<std::int64_t> RowChoice::own_rows(const TableLayout& layout) const {
  if (!layout.rows) return std::nullopt;
  const std::int64_t rows = *layout.rows;
  if (!deals(layout)) {
    const auto [first, end] = rows_of_shard(rows, shard);
    return end - first;
  }
  const std::int64_t left = rows % shard.count;
  const std::int64_t place_in_turn =
      (shard.rank + shard.count - rank_of(rows - left)) % shard.count;
  return rows / shard.count + (place_in_turn < left ? 1 : 0);
}

bool RowStream::is_at_end() {
  try {
    while (ready_.empty() && !has_ended_) has_ended_ = !refill();
  } catch (const std::exception&) {
    error_ = std::current_exception();  // for after the rows before it
    has_ended_ = true;
  }
  return ready_.empty() && !error_;
}

std::optional<Run> RowStream::next(std::int64_t most) {
  if (is_at_end()) return std::nullopt;
  if (ready_.empty()) std::rethrow_exception(std::exchange(error_, nullptr));
  Run& front = ready_.front();
  Run run{front.from, front.first,
          static_cast<std::int32_t>(std::min<std::int64_t>(front.count, most))};
  front.first += run.count;
  front.count -= run.count;
  if (front.count == 0) ready_.pop_front();
  progress_.rows += run.count;
  if (expected_rows_) {
    progress_.share = std::min(1.0, static_cast<double>(progress_.rows + progress_.dropped_rows) /
                                        static_cast<double>(*expected_rows_));
  }
  return run;
}

}  // namespace qferry::detail
