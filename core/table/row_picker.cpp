#include "core/table/row_picker.hpp"

#include "core/runtime/text.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

__extension__ using Wide = unsigned __int128;

/// std::shuffle gives another order with each standard library.
template <class Items>
void shuffle(Items& items, std::mt19937_64& random) {
  for (std::size_t count = items.size(); count > 1; --count) {
    std::swap(items[count - 1], items[static_cast<std::size_t>(Wide{random()} * count >> 64)]);
  }
}

}  // namespace

std::pair<std::int64_t, std::int64_t> rows_of_shard(std::int64_t rows, Shard shard) {
  const auto start = [&](std::int64_t rank) {
    return static_cast<std::int64_t>(static_cast<Wide>(rows) * rank / shard.count);
  };
  return {start(shard.rank), start(shard.rank + 1)};
}

RowPicker::RowPicker(Reader& reader, const std::string& name, const RowChoice& choice,
                     DecodeLimits limits, const ReadRequest& request)
    : choice_{choice},
      random_{choice.shuffle_seed.value_or(0)},
      range_{reader.layout.rows ? std::optional{rows_of_shard(*reader.layout.rows, choice.shard)}
                                : std::nullopt},
      name_{name},
      decoder_{reader, name, choose_parts(reader.layout), limits, request.stopping} {}

std::optional<std::vector<std::size_t>> RowPicker::choose_parts(const TableLayout& layout) {
  if (layout.part_rows.empty()) return std::nullopt;
  std::vector<std::size_t> parts;
  std::int64_t first = 0;
  for (std::size_t part = 0; part < layout.part_rows.size(); first += layout.part_rows[part++]) {
    const std::int64_t end = first + layout.part_rows[part];
    if (std::max(first, range_->first) < std::min(end, range_->second)) parts.push_back(part);
  }
  if (choice_.shuffle_seed) shuffle(parts, random_);
  return parts;
}

std::optional<Run> RowPicker::next(std::int64_t most) {
  while (ready_.empty() && !has_ended_) refill();
  if (ready_.empty()) {
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return std::nullopt;
  }
  Run& front = ready_.front();
  Run run{front.from, front.first,
          static_cast<std::int32_t>(std::min<std::int64_t>(front.count, most))};
  front.first += run.count;
  front.count -= run.count;
  if (front.count == 0) ready_.pop_front();
  progress_.rows += run.count;
  if (range_) {
    progress_.share = static_cast<double>(progress_.rows + progress_.dropped_rows) /
                      static_cast<double>(range_->second - range_->first);
  }
  return run;
}

void RowPicker::refill() {
  try {
    std::size_t held = 0;
    do {
      std::optional<PlacedChunk> placed = decoder_.next();
      has_ended_ = !placed;
      if (placed) held += add_rows(std::move(*placed));
      if (!range_) continue;
      const bool has_all = rows_met_ == range_->second - range_->first;
      if (has_ended_ && !has_all)
        throw InvalidArgument{named(name_, "it has fewer rows than it claims")};
      // The last shard reads on, to a checksum that may follow.
      has_ended_ |= has_all && choice_.shard.rank + 1 < choice_.shard.count;
    } while (!has_ended_ && choice_.shuffle_seed && held < choice_.shuffle_bytes);
  } catch (const std::exception&) {
    error_ = std::current_exception();
    has_ended_ = true;
  }
  if (choice_.shuffle_seed) shuffle(ready_, random_);
}

std::size_t RowPicker::add_rows(PlacedChunk placed) {
  const auto from = std::make_shared<const PlacedChunk>(std::move(placed));
  const Chunk& chunk = from->chunk;
  const auto [rank, count] = choice_.shard;
  const std::int64_t step = range_ ? 1 : count;
  std::int64_t row = range_ ? std::max<std::int64_t>(0, range_->first - from->position)
                            : (rank + count - from->position % count) % count;
  const std::int64_t end =
      range_ ? std::min(chunk.rows(), range_->second - from->position) : chunk.rows();
  const bool is_one_by_one = step > 1 || choice_.shuffle_seed;
  const std::size_t earlier = ready_.size();
  rows_met_ += std::max<std::int64_t>(0, end - row);

  for (auto incomplete = chunk.incomplete.begin(); row < end;) {
    incomplete = std::lower_bound(incomplete, chunk.incomplete.end(), row);
    const std::int64_t whole_until = incomplete == chunk.incomplete.end() ? end : *incomplete;
    const bool is_dropped = whole_until == row && choice_.nulls == Nulls::drop;
    if (whole_until == row) ++(is_dropped ? progress_.dropped_rows : progress_.filled_rows);
    const std::int64_t length =
        is_one_by_one || whole_until == row ? 1 : std::min(whole_until, end) - row;
    if (!is_dropped) {
      ready_.push_back({from, static_cast<std::int32_t>(row), static_cast<std::int32_t>(length)});
    }
    row += std::max(length, step);
  }
  progress_.empty_rows += chunk.empty_rows;
  if (!range_) progress_.share = from->share;

  // A fault past the end of the shard is another's.
  const bool is_past = range_ && from->position + chunk.rows() >= range_->second;
  if (chunk.fault && !is_past) {
    throw InvalidArgument{concat(from->place->of(chunk.rows()), ": ", *chunk.fault)};
  }
  return chunk.bytes + (ready_.size() - earlier) * sizeof(Run);
}

}  // namespace qferry::detail
