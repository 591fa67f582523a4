#include "core/pipeline/batch_feed.hpp"

#include "core/pipeline/row_picker.hpp"
#include "core/pipeline/shuffle.hpp"

namespace qferry::detail {
namespace {

std::unique_ptr<RowStream> rows_of(const Job& job) {
  if (job.choice.shuffle_seed) return shuffled_rows(job);
  job.reader->allow_unread_chunks();
  return std::make_unique<RowPicker>(*job.reader, job.name, job.choice, job.limits, job.request);
}

}  // namespace

BatchFeed::BatchFeed(Job& job) : rows_{rows_of(job)}, thread_{[this, &job] { gather(job); }} {}

BatchFeed::~BatchFeed() {
  rows_->stop();
  {
    const std::lock_guard lock{mutex_};
    is_stopping_ = true;
    changed_.notify_all();
  }
  thread_.join();
}

void BatchFeed::gather(const Job& job) {
  const LoadEstimate& plan = job.estimate;
  // One more than there are, so that a table of one batch is seen to end with it.
  const std::int64_t rows = std::min(plan.batch_size - 1, plan.rows.value_or(plan.batch_size)) + 1;
  const bool evens_shards = job.choice.shard.count > 1 && !job.choice.keeps_runs;
  for (std::int64_t given = 1;; ++given) {
    HostBatch batch;
    std::optional<HostBatch> extra;
    try {
      batch = gather_batch(*rows_, job.reader->layout, rows, job.device);
      if (evens_shards && !batch.error && rows_->is_at_end()) {
        batch.is_last = true;
        batch.progress = rows_->progress();
        // With a row fewer than another shard, it may be a batch short, and training would hang.
        const std::int64_t needed = job.batches_for(rows_->rows_of_all());
        if (given < needed) extra = batch.split_off((batch.samples.shape.rows + 1) / 2);
        (extra ? *extra : batch).evens_shards = given <= needed;
      }
    } catch (const std::exception&) {
      batch.error = std::current_exception();
      batch.is_last = true;
    }
    const bool is_last = batch.is_last;
    if (!hand_over(std::move(batch)) || is_last) return;
    if (extra) return static_cast<void>(hand_over(*std::move(extra)));
  }
}

bool BatchFeed::hand_over(HostBatch batch) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return !ready_ || is_stopping_; });
  if (is_stopping_) return false;
  ready_ = std::move(batch);
  changed_.notify_all();
  return true;
}

std::optional<HostBatch> BatchFeed::next(std::optional<std::chrono::milliseconds> patience) {
  if (has_ended_) return std::nullopt;
  std::unique_lock lock{mutex_};
  const auto is_ready = [&] { return ready_.has_value(); };
  if (!patience) changed_.wait(lock, is_ready);
  if (!ready_ && (patience->count() == 0 || !changed_.wait_for(lock, *patience, is_ready)))
    return std::nullopt;
  has_ended_ = ready_->is_last;
  changed_.notify_all();
  return std::exchange(ready_, std::nullopt);
}

}  // namespace qferry::detail
