#pragma once

#include "core/pipeline/host_batch.hpp"
#include "core/pipeline/job.hpp"

namespace qferry::detail {

/// Gathers a job's batches into pinned memory on a thread of its own, one ahead of its user.
class BatchFeed {
 public:
  explicit BatchFeed(Job& job);
  BatchFeed(const BatchFeed&) = delete;
  BatchFeed& operator=(const BatchFeed&) = delete;
  ~BatchFeed();

  /// Unset after the last, and if none is ready within `patience`, where that is given.
  [[nodiscard]] std::optional<HostBatch> next(
      std::optional<std::chrono::milliseconds> patience = std::nullopt);
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  void gather(const Job& job);
  /// False if the feed is stopping.
  bool hand_over(HostBatch batch);

  std::unique_ptr<RowStream> rows_;
  bool has_ended_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<HostBatch> ready_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace qferry::detail
