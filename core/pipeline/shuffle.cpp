#include "core/pipeline/shuffle.hpp"

#include <cstring>
#include <limits>
#include <set>

#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/formats/io/spool.hpp"
#include "core/pipeline/labels.hpp"
#include "core/pipeline/row_picker.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/layout.hpp"

namespace qferry::detail {
namespace {

constexpr std::int64_t all_rows = std::numeric_limits<std::int64_t>::max();

Run run_of(Chunk chunk, std::vector<RowPlace> places, std::int64_t position) {
  const auto count = static_cast<std::int32_t>(chunk.rows());
  auto place = std::make_shared<const Place>(Place{.file = {}, .scattered = std::move(places)});
  return {std::make_shared<const PlacedChunk>(
              PlacedChunk{std::move(chunk), std::move(place), position, std::nullopt}),
          0, count};
}

/// For a table that gives any row: the shard's run of one permutation, in the order of another.
class IndexedRows final : public RowStream {
 public:
  explicit IndexedRows(const Job& job)
      : job_{job},
        range_{rows_of_shard(rows_of_all(), job.choice.shard)},
        deal_{rows_of_all(), job.choice.deal_key()},
        order_{range_.second - range_.first, job.choice.order_key()} {
    expected_rows_ = range_.second - range_.first;
  }

  [[nodiscard]] std::int64_t rows_of_all() const override {
    return job_.reader->layout.rows.value();
  }
  void stop() override { *job_.request.stopping = true; }

 private:
  bool refill() override {
    const std::int64_t left = range_.second - range_.first - taken_;
    if (left == 0 || *job_.request.stopping) return false;
    std::vector<std::int64_t> rows(std::min(left, job_.reader->layout.part_rows.front()));
    std::vector<RowPlace> places(rows.size());
    parallel_for(std::ssize(rows), 4096, [&](std::int64_t i, std::int64_t end) {
      for (; i < end; ++i) {
        rows[i] = deal_(range_.first + order_(taken_ + i));
        places[i] = {rows[i], 0, &job_.name};
      }
    });
    Chunk chunk = take(rows);
    settle_nan_labels(chunk, job_.request);
    progress_.filled_rows += std::ssize(chunk.incomplete);
    const Run run = run_of(std::move(chunk), std::move(places), taken_);
    taken_ += run.count;
    if (run.count > 0) ready_.push_back(run);
    if (const auto& fault = run.from->chunk.fault)
      throw InvalidArgument{concat(run.from->place->of(run.count), ": ", *fault)};
    return true;
  }

  [[nodiscard]] Chunk take(std::span<const std::int64_t> rows) const try {
    return job_.reader->take(rows);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{named(job_.name, error.what())};
  }

  const Job& job_;
  std::pair<std::int64_t, std::int64_t> range_;
  Permutation deal_;
  Permutation order_;
  std::int64_t taken_ = 0;
};

/// For any other table. Its rows are decoded into a spool, which can be indexed, in rounds: all of
/// them at once unless its parts come in a random order, or it may never end.
class SpooledRows final : public RowStream {
 public:
  explicit SpooledRows(const Job& job)
      : job_{job},
        layout_{job.reader->layout},
        sample_bytes_{dense_bytes({1, layout_.width}, layout_.dtype)},
        record_bytes_{sizeof(Tag) + sample_bytes_ +
                      (layout_.label_dtype ? size_of(*layout_.label_dtype) : 0)},
        piece_rows_{job.request.rows_per_piece(record_bytes_)},
        records_{job.choice.shuffle_bytes, purpose},
        texts_{layout_.has_text_labels ? job.choice.shuffle_bytes / 4 : 0, purpose},
        rows_{*job.reader, job.name, job.choice, job.limits, job.request} {
    expected_rows_ = job.choice.own_rows(layout_);
  }

  [[nodiscard]] std::int64_t rows_of_all() const override { return rows_.rows_of_all(); }
  void stop() override { rows_.stop(); }

 private:
  static constexpr const char* purpose = "the rows that are being shuffled";

  /// A record is this, the sample, and any label that is a number.
  struct Tag {
    RowPlace place;
    std::size_t text_offset;
    std::size_t text_bytes;
  };

  /// Even rounds, since a short last one would mix few parts.
  [[nodiscard]] std::int64_t rows_per_round() const {
    const auto in_memory = static_cast<std::int64_t>(job_.choice.shuffle_bytes / record_bytes_) + 1;
    if (layout_.part_rows.empty()) return job_.may_never_end ? 128 * in_memory : all_rows;
    const std::int64_t own = expected_rows_.value();
    const std::int64_t sharing = job_.choice.deals(layout_) ? job_.choice.shard.count : 1;
    const std::int64_t least =
        std::max(in_memory, parts_mixed_at_once * std::ranges::max(layout_.part_rows) / sharing);
    return own / std::max<std::int64_t>(1, own / least) + 1;
  }

  /// The samples and the labels of `count` records.
  [[nodiscard]] std::pair<hal::Region, hal::Region> fields_of(std::byte* records,
                                                              std::int64_t count) const {
    const auto step = static_cast<std::int64_t>(record_bytes_);
    const auto size = static_cast<std::int64_t>(size_of(layout_.dtype));
    const auto label_size = static_cast<std::int64_t>(record_bytes_ - sizeof(Tag) - sample_bytes_);
    std::byte* samples = records + sizeof(Tag);
    return {{samples, size, count, layout_.width, step, size},
            {samples + sample_bytes_, label_size, count, 1, step, label_size}};
  }

  void write_records(const Run& run, std::byte* records) {
    const Chunk& chunk = run.from->chunk;
    const auto [samples, labels] = fields_of(records, run.count);
    const auto copy = [&](const hal::Region& target, DType dtype, const ViewState& source) {
      convert(target, dtype, rows_of(region_of(source), run.first, run.count), source.dtype);
    };
    copy(samples, layout_.dtype, chunk.samples);
    if (layout_.label_dtype) copy(labels, *layout_.label_dtype, chunk.labels);
    const std::string* file = &*file_names_.insert(run.from->place->file).first;
    for (std::int32_t row = run.first; row < run.first + run.count;
         ++row, records += record_bytes_) {
      Tag tag{run.from->place->at(row), texts_.size(), 0};
      tag.place.file = file;
      if (layout_.has_text_labels) {
        texts_.append(std::as_bytes(std::span{chunk.label_texts[row]}));
        tag.text_bytes = chunk.label_texts[row].size();
      }
      std::memcpy(records, &tag, sizeof tag);
    }
  }

  void spool_round() {
    records_.clear();
    texts_.clear();
    const auto block = job_.request.blocks->take(piece_rows_ * record_bytes_);
    const std::int64_t wanted = rows_per_round();
    spooled_ = taken_ = 0;
    while (spooled_ < wanted && !rows_.is_at_end()) {
      const std::int64_t room = std::min(piece_rows_, wanted - spooled_);
      std::int64_t count = 0;
      for (std::optional<Run> run; count < room && (run = rows_.next(room - count));
           count += run->count)
        write_records(*run, block.get() + count * record_bytes_);
      records_.append({block.get(), count * record_bytes_});
      spooled_ += count;
    }
    ++round_;
    const std::int64_t given = progress_.rows;
    progress_ = rows_.progress();
    progress_.rows = given;
    if (layout_.part_rows.empty() && !job_.may_never_end && spooled_ > 0)
      expected_rows_ = spooled_ + progress_.dropped_rows;
  }

  bool refill() override {
    if (taken_ == spooled_) spool_round();
    if (taken_ == spooled_ || *job_.request.stopping) return false;
    const std::int64_t count = std::min(piece_rows_, spooled_ - taken_);
    const Permutation order{spooled_, mixed(job_.choice.order_key(), round_)};
    const auto block = job_.request.blocks->take(count * record_bytes_);
    std::vector<RowPlace> places(count);
    BlockPool& blocks = *job_.request.blocks;
    Chunk chunk{blocks.take_rows({count, layout_.width}, layout_.dtype)};
    if (layout_.has_text_labels) chunk.label_texts.resize(count);
    if (layout_.label_dtype) chunk.labels = blocks.take_rows({count, 1}, *layout_.label_dtype);
    parallel_for_throwing(
        count, rows_per_take_grain(record_bytes_), [&](std::int64_t first, std::int64_t end) {
          for (std::int64_t i = first; i < end; ++i) {
            std::byte* record = block.get() + i * record_bytes_;
            records_.read_at(order(taken_ + i) * record_bytes_, {record, record_bytes_});
            Tag tag{};
            std::memcpy(&tag, record, sizeof tag);
            places[i] = tag.place;
            if (!layout_.has_text_labels) continue;
            chunk.label_texts[i].resize(tag.text_bytes);
            texts_.read_at(tag.text_offset,
                           std::as_writable_bytes(std::span{chunk.label_texts[i]}));
          }
          const auto copy = [&](const ViewState& target, const hal::Region& source) {
            convert(rows_of(region_of(target), first, end - first), target.dtype, source,
                    target.dtype);
          };
          const auto [samples, labels] =
              fields_of(block.get() + first * record_bytes_, end - first);
          copy(chunk.samples, samples);
          if (layout_.label_dtype) copy(chunk.labels, labels);
        });
    taken_ += count;
    ready_.push_back(run_of(std::move(chunk), std::move(places), progress_.rows));
    return true;
  }

  const Job& job_;
  const TableLayout& layout_;
  std::size_t sample_bytes_;
  std::size_t record_bytes_;
  std::int64_t piece_rows_;
  Spool records_;
  Spool texts_;
  std::uint64_t round_ = 0;
  std::int64_t spooled_ = 0;
  std::int64_t taken_ = 0;
  std::set<std::string> file_names_;
  RowPicker rows_;
};

}  // namespace

std::unique_ptr<RowStream> shuffled_rows(const Job& job) {
  if (job.choice.indexes(job.reader->layout)) return std::make_unique<IndexedRows>(job);
  return std::make_unique<SpooledRows>(job);
}

}  // namespace qferry::detail
