#include "core/pipeline/whole.hpp"

#include <algorithm>
#include <limits>

#include "core/base/text.hpp"
#include "core/pipeline/row_picker.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"

namespace qferry::detail {
namespace {

/// Batches on their way into the rows of one array.
class Filling {
 public:
  Filling(const Stream& stream, const Job& job) : stream_{stream}, job_{job} {}

  void allocate(std::int64_t rows) {
    states_.emplace(stream_, Shape{rows, std::int64_t{1} << job_.estimate.qubits},
                    job_.estimate.dtype);
  }
  void add(const ConstView& samples, Origins origins) {
    put(std::exchange(filled_, filled_ + samples.shape().rows), samples, std::move(origins));
  }
  void put(std::int64_t first, const ConstView& samples, Origins origins = {}) {
    const ViewState rows = slice_rows(Internals::state(*states_), first, samples.shape().rows);
    queued_.emplace_back(encode_into(stream_, samples, Internals::make<View>(rows), job_.encoding),
                         std::move(origins));
    settle(job_.prefetch);
  }
  void settle(std::size_t left = 0) {
    for (; queued_.size() > left; queued_.pop_front()) {
      queued_.front().second.blaming([&] { queued_.front().first.wait(); });
    }
  }
  [[nodiscard]] const std::optional<Array>& states() const { return states_; }

 private:
  const Stream& stream_;
  const Job& job_;
  std::optional<Array> states_;
  std::int64_t filled_ = 0;
  std::deque<std::pair<Completion, Origins>> queued_;
};

/// Each run of rows goes to its place as soon as it is decoded. Unset if anything is wrong with the
/// table, because only a pass in order finds the first cause.
std::optional<EncodedTable> encode_unordered(const Stream& stream, Job& job) {
  const DecodeLimits ordered = std::exchange(job.limits, *job.unordered_limits);
  try {
    Filling filling{stream, job};
    filling.allocate(*job.estimate.rows);
    const LoadProgress progress = for_each_batch(job, [&](const HostBatch& batch) {
      std::int64_t row = 0;
      for (const Origins::Origin& run : batch.origins.runs()) {
        const ViewState rows =
            slice_rows(batch.samples, std::exchange(row, row + run.count), run.count);
        filling.put(run.position, Internals::make<ConstView>(rows));
      }
    });
    filling.settle();
    return EncodedTable{*filling.states(), progress};
  } catch (const InvalidArgument&) {
    job.limits = ordered;
    *job.request.stopping = false;
    return std::nullopt;
  }
}

}  // namespace

LoadProgress for_each_batch(Job& job, const std::function<void(HostBatch&)>& use) {
  BatchFeed feed{job};
  LoadProgress progress;
  while (std::optional<HostBatch> batch = await_batch(feed, progress, job.request.table.watcher)) {
    progress = batch->progress;
    if (batch->samples.shape.rows > 0) use(*batch);
    if (batch->error) std::rethrow_exception(batch->error);
  }
  require_rows(job.name, progress);
  return progress;
}

void require_rows(const std::string& name, const LoadProgress& progress) {
  if (progress.rows > 0) return;
  throw InvalidArgument{named(name, progress.dropped_rows > 0
                                        ? "every row lacks a value, so none is left"
                                        : "the table has no rows")};
}

ReadRequest renewed(ReadRequest request) {
  request.stopping = std::make_shared<std::atomic<bool>>(false);
  return request;
}

LoadProgress count_rows(const Source& source, const ReadRequest& request, Shard shard) {
  const ReadRequest own = renewed(request);
  const std::unique_ptr<Reader> reader = open_reader(source, own);
  RowPicker rows{*reader,
                 source.name,
                 {.shard = shard, .nulls = own.table.nulls, .keeps_runs = true},
                 decode_limits(reader->layout, default_memory_budget),
                 own};
  while (rows.next(std::numeric_limits<std::int32_t>::max())) continue;
  return rows.progress();
}

WholeTable read_whole(const Source& source, const ReadRequest& request, Shard shard) {
  const std::unique_ptr<Reader> reader = open_reader(source, request);
  const TableLayout& layout = reader->layout;
  RowPicker rows{*reader,
                 source.name,
                 {.shard = shard, .nulls = request.table.nulls, .keeps_runs = true},
                 decode_limits(layout, default_memory_budget),
                 request};
  HostBatch all =
      gather_batch(rows, layout, shard.count == 1 ? layout.rows : std::nullopt, std::nullopt);
  if (all.error) std::rethrow_exception(all.error);
  if (!all.is_last) static_cast<void>(rows.next(1));  // a check that comes after the last row
  return {std::move(all), layout};
}

EncodedTable encode_whole(const Stream& stream, Job& job) {
  // Filled rows would cut the runs short.
  if (job.unordered_limits && job.choice.nulls == Nulls::error) {
    if (auto encoded = encode_unordered(stream, job)) return *std::move(encoded);
  }
  Filling filling{stream, job};
  if (job.estimate.rows && job.choice.nulls != Nulls::drop) filling.allocate(*job.estimate.rows);
  // Until the rows are counted, the samples wait on the device.
  std::deque<std::pair<Array, Origins>> waiting;
  const LoadProgress progress = for_each_batch(job, [&](HostBatch& batch) {
    const auto samples = Internals::make<ConstView>(batch.samples);
    if (filling.states()) {
      filling.add(samples, std::move(batch.origins));
      if (batch.error) filling.settle();
      return;
    }
    if (!waiting.empty()) waiting.back().first.wait();
    waiting.emplace_back(Array{stream, samples}, std::move(batch.origins));
  });
  if (!filling.states()) filling.allocate(progress.rows);
  for (; !waiting.empty(); waiting.pop_front()) {
    if (const Watcher& watcher = job.request.table.watcher) watcher(progress);
    filling.add(waiting.front().first, std::move(waiting.front().second));
  }
  filling.settle();
  return {*filling.states(), progress};
}

}  // namespace qferry::detail
