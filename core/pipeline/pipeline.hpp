#pragma once

#include "core/pipeline/batch_feed.hpp"

namespace qferry::detail {

struct EncodedBatch {
  HostBatch input;
  /// One or the other, by the job's destination.
  std::optional<Array> states = std::nullopt;
  std::optional<ViewState> host_states = std::nullopt;
  std::optional<Array> labels = std::nullopt;
  std::optional<Completion> downloaded = std::nullopt;
};

/// Keeps a job's batches in flight on several streams, so that the upload of one, the kernel of
/// another and the download of a third overlap. Work starts with the first next().
class Pipeline {
 public:
  explicit Pipeline(Job job) : job_{std::move(job)} {}

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const LoadProgress& progress() const { return progress_; }
  // As Loader's.
  void set_epoch(std::uint64_t epoch);
  [[nodiscard]] std::optional<EncodedBatch> next();

 private:
  void launch(HostBatch input);

  Job job_;
  std::optional<BatchFeed> feed_;
  std::vector<Stream> streams_;
  std::size_t launched_ = 0;
  std::deque<EncodedBatch> in_flight_;
  bool has_failed_ = false;
  LoadProgress progress_;
};

/// The feed's next batch, while `watcher` is told of `progress`.
[[nodiscard]] std::optional<HostBatch> await_batch(BatchFeed& feed, const LoadProgress& progress,
                                                   const Watcher& watcher);

}  // namespace qferry::detail
