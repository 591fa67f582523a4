#include "core/pipeline/row_picker.hpp"

#include "core/base/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

RowPicker::RowPicker(Reader& reader, const std::string& name, const RowChoice& choice,
                     DecodeLimits limits, const ReadRequest& request)
    : choice_{choice},
      deals_{choice.shard.count > 1 && choice.deals(reader.layout)},
      range_{reader.layout.rows ? std::optional{rows_of_shard(*reader.layout.rows,
                                                              deals_ ? Shard{} : choice.shard)}
                                : std::nullopt},
      name_{name},
      rows_of_all_{deals_ ? 0 : reader.layout.rows.value_or(0)},
      decoder_{reader, name, choose_parts(reader.layout), limits, request} {
  expected_rows_ = choice.own_rows(reader.layout);
}

std::optional<std::vector<PartChoice>> RowPicker::choose_parts(const TableLayout& layout) const {
  const std::int64_t count = std::ssize(layout.part_rows);
  if (count == 0) return std::nullopt;
  const Permutation shuffled{count, choice_.deal_key()};
  const auto [first, end] = range_.value();
  std::vector<PartChoice> parts;
  std::int64_t position = 0;
  for (std::int64_t turn = 0; turn < count; ++turn) {
    const auto part = static_cast<std::size_t>(choice_.shuffle_seed ? shuffled(turn) : turn);
    const std::int64_t next = position + layout.part_rows[part];
    if (std::max(position, first) < std::min(next, end)) parts.push_back({part, position});
    position = next;
  }
  return parts;
}

bool RowPicker::refill() {
  std::optional<PlacedChunk> placed = decoder_.next();
  const auto has_all = [&] { return range_ && rows_met_ == range_->second - range_->first; };
  if (!placed) {
    if (range_ && !has_all())
      throw InvalidArgument{named(name_, "it has fewer rows than it claims")};
    return false;
  }
  const auto from = std::make_shared<const PlacedChunk>(*std::move(placed));
  const Chunk& chunk = from->chunk;
  deals_ ? add_turns(from) : add_run(from);
  progress_.empty_rows += chunk.empty_rows;
  if (!range_) progress_.share = from->share;

  // A fault past the end of the shard is another's.
  const bool is_past = range_ && from->position + chunk.rows() >= range_->second;
  if (chunk.fault && !is_past)
    throw InvalidArgument{concat(from->place->of(chunk.rows()), ": ", *chunk.fault)};
  // The last shard reads on, to a checksum that may follow.
  return !has_all() || choice_.shard.rank + 1 == choice_.shard.count;
}

void RowPicker::count_incomplete_row() {
  ++(choice_.nulls == Nulls::drop ? progress_.dropped_rows : progress_.filled_rows);
}

void RowPicker::add_run(const std::shared_ptr<const PlacedChunk>& from) {
  const Chunk& chunk = from->chunk;
  std::int64_t row = range_ ? std::max<std::int64_t>(0, range_->first - from->position) : 0;
  const std::int64_t end =
      range_ ? std::min(chunk.rows(), range_->second - from->position) : chunk.rows();
  rows_met_ += std::max<std::int64_t>(0, end - row);
  for (auto incomplete = chunk.incomplete.begin(); row < end;) {
    incomplete = std::lower_bound(incomplete, chunk.incomplete.end(), row);
    const std::int64_t whole_until = incomplete == chunk.incomplete.end() ? end : *incomplete;
    const bool is_whole = whole_until != row;
    const std::int64_t length = is_whole ? std::min(whole_until, end) - row : 1;
    if (!is_whole) count_incomplete_row();
    if (is_whole || choice_.nulls != Nulls::drop)
      ready_.push_back({from, static_cast<std::int32_t>(row), static_cast<std::int32_t>(length)});
    row += length;
  }
}

/// Only the rows that are kept take a turn, so that the shards stay even.
void RowPicker::add_turns(const std::shared_ptr<const PlacedChunk>& from) {
  const Chunk& chunk = from->chunk;
  const auto [rank, count] = choice_.shard;
  rows_met_ += chunk.rows();
  for (std::int32_t row = 0; row < chunk.rows(); ++row) {
    const bool is_whole = !std::ranges::binary_search(chunk.incomplete, row);
    const bool is_kept = is_whole || choice_.nulls != Nulls::drop;
    if ((is_kept ? choice_.rank_of(rows_of_all_++) : (from->position + row) % count) != rank)
      continue;
    if (!is_whole) count_incomplete_row();
    if (is_kept) ready_.push_back({from, row, 1});
  }
}

}  // namespace qferry::detail
