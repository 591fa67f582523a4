#include "core/table/batch_feed.hpp"

namespace qferry::detail {

BatchFeed::BatchFeed(Job& job)
    : rows_{*job.reader, job.name, job.choice, job.limits, job.request}, thread_{[this, &job] {
        gather(job);
      }} {}

BatchFeed::~BatchFeed() {
  rows_.stop();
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
  for (bool is_last = false; !is_last;) {
    HostBatch batch;
    try {
      batch = gather_batch(rows_, job.reader->layout, rows, job.device);
    } catch (const std::exception&) {
      batch.error = std::current_exception();
      batch.is_last = true;
    }
    is_last = batch.is_last;
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return !ready_ || is_stopping_; });
    if (is_stopping_) return;
    ready_ = std::move(batch);
    changed_.notify_all();
  }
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
