#include "core/pipeline/pipeline.hpp"

#include <map>

#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "core/runtime/trace.hpp"

namespace qferry {
namespace detail {
namespace {

constexpr int gpu_stream_count = 3;

/// A GPU's are shared by all passes, because an allocator may keep freed blocks for each stream.
std::vector<Stream> streams_for(Device device) {
  if (device.is_cpu()) return {Stream{device}};
  static std::mutex mutex;
  static auto* const known = new std::map<const void*, std::vector<Stream>>;
  const std::lock_guard lock{mutex};
  std::vector<Stream>& streams = (*known)[Internals::state(device)];
  while (streams.size() < gpu_stream_count) streams.emplace_back(device);
  return streams;
}

}  // namespace

std::optional<HostBatch> await_batch(BatchFeed& feed, const LoadProgress& progress,
                                     const Watcher& watcher) {
  if (!watcher) return feed.next();
  while (!feed.has_ended()) {
    watcher(progress);
    if (auto batch = feed.next(std::chrono::milliseconds{100})) return batch;
  }
  return std::nullopt;
}

void Pipeline::launch(HostBatch input) {
  EncodedBatch& batch = in_flight_.emplace_back(EncodedBatch{std::move(input)});
  // The work holds these for as long as it needs them.
  const ViewState samples = batch.input.samples;
  const std::optional<ViewState> labels = std::exchange(batch.input.labels, std::nullopt);
  batch.input.samples.owner.reset();
  if (samples.shape.rows == 0 && !batch.input.evens_shards) return;
  const Stream& stream = streams_[launched_++ % streams_.size()];
  const LoadEstimate& plan = job_.estimate;
  const auto rows = Internals::make<ConstView>(samples);
  try {
    if (labels) batch.labels.emplace(stream, Internals::make<ConstView>(*labels));
    if (job_.destination == Destination::device) {
      batch.states = encode(stream, rows, job_.encoding, {plan.qubits, plan.dtype});
      return;
    }
    batch.host_states =
        allocate_rows({samples.shape.rows, job_.result_cols}, job_.result_dtype, job_.device);
    const auto results = Internals::make<View>(*batch.host_states);
    batch.downloaded = job_.observables.empty()
                           ? encode_into(stream, rows, results, job_.encoding)
                           : expectation_into(stream, rows, results, job_.encoding,
                                              job_.observables, job_.measuring);
  } catch (const std::exception&) {
    batch.input.error = std::current_exception();
  }
}

void Pipeline::set_epoch(std::uint64_t epoch) {
  if (feed_) throw InvalidArgument{"the epoch is set before the first batch"};
  job_.choice.epoch = epoch;
}

std::optional<EncodedBatch> Pipeline::next() {
  const Trace trace{"qferry::next_batch"};
  if (has_failed_) return std::nullopt;
  if (!feed_) {
    streams_ = streams_for(job_.device);
    feed_.emplace(job_);
  }
  while (std::ssize(in_flight_) <= job_.prefetch) {
    auto input = in_flight_.empty() ? await_batch(*feed_, progress_, job_.request.table.watcher)
                                    : feed_->next(std::chrono::milliseconds{0});
    if (!input) break;
    launch(std::move(*input));
  }
  if (in_flight_.empty()) return std::nullopt;
  EncodedBatch batch = std::move(in_flight_.front());
  in_flight_.pop_front();
  progress_ = batch.input.progress;
  try {
    // First, since a bad row comes before the one that could not be read.
    batch.input.origins.blaming([&] {
      if (batch.states) batch.states->wait();
      if (batch.downloaded) batch.downloaded->wait();
    });
  } catch (const BadRow&) {
    if (batch.input.error) {
      HostBatch rest{.samples = {}, .progress = progress_, .error = batch.input.error};
      in_flight_.push_front({std::move(rest)});
    }
    throw;
  }
  has_failed_ = batch.input.error != nullptr;
  if (has_failed_) std::rethrow_exception(batch.input.error);
  if (!batch.states && !batch.host_states) return std::nullopt;
  return batch;
}

}  // namespace detail

Loader::Loader(Device device, const TableSource& source, const Encoding& encoding,
               const LoadOptions& options)
    : state_{new detail::Pipeline{
          detail::open_job(device, *detail::Internals::state(source), encoding, options)}} {}

void Loader::Delete::operator()(detail::Pipeline* pipeline) const { delete pipeline; }

const LoadEstimate& Loader::estimate() const { return state_->job().estimate; }
LoadProgress Loader::progress() const { return state_->progress(); }
const std::vector<std::string>& Loader::notes() const { return state_->job().reader->layout.notes; }
bool Loader::has_text_labels() const { return state_->job().reader->layout.has_text_labels; }
void Loader::set_epoch(std::uint64_t epoch) { state_->set_epoch(epoch); }

std::optional<Batch> Loader::next() {
  std::optional<detail::EncodedBatch> batch = state_->next();
  if (!batch) return std::nullopt;
  return Batch{*batch->states, batch->labels, std::move(batch->input.label_texts)};
}

std::vector<std::string> remarks_on(const LoadProgress& progress) {
  std::vector<std::string> remarks;
  const auto add = [&](const char* verb, std::int64_t rows, const char* why) {
    if (rows > 0)
      remarks.push_back(detail::concat(verb, ' ', detail::counted(rows, "row"), ' ', why));
  };
  add("dropped", progress.dropped_rows, "with missing values");
  add("filled", progress.filled_rows, "with zeros for missing values");
  add("skipped", progress.empty_rows, "of empty cells");
  return remarks;
}

}  // namespace qferry
