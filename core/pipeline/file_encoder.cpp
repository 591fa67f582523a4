#include <algorithm>

#include "core/encode/validate.hpp"
#include "core/pipeline/kept_rows.hpp"
#include "core/pipeline/row_share.hpp"
#include "core/pipeline/whole.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/output.hpp"
#include "qferry/table.hpp"

namespace qferry {
namespace {

using namespace detail;

std::span<const std::byte> bytes_in(const ViewState& rows) {
  return {static_cast<const std::byte*>(rows.data), dense_bytes(rows.shape, rows.dtype)};
}

/// The output's disk has room for far more than the samples, which TMPDIR may not.
std::filesystem::path spool_folder(const std::filesystem::path& output) {
  std::error_code unknown;
  if (output == "-" || is_other(std::filesystem::status(output, unknown))) return {};
  return std::filesystem::weakly_canonical(std::filesystem::absolute(output, unknown), unknown)
      .parent_path();
}

}  // namespace

struct FileEncoder::State {
  [[nodiscard]] Job open(const Source& source, const LoadOptions& chosen) const {
    return open_job(device, source, encoding, chosen, Destination::host, observables);
  }

  [[nodiscard]] Job take_job() {
    if (!job) throw InvalidArgument{"a FileEncoder makes one pass; make another"};
    return *std::exchange(job, std::nullopt);
  }

  /// Where states dwarf their samples, a pass over those costs little.
  [[nodiscard]] bool validates_first(const TableLayout& layout) const {
    return share.source.can_reopen && layout.width * 64 <= std::int64_t{1}
                                                               << std::min(estimate.qubits, 62);
  }

  /// Rows that lie in the file as they are cost nothing to read again. Others are kept.
  [[nodiscard]] bool keeps_rows(const TableLayout& layout) const {
    return validates_first(layout) && !layout.can_index;
  }

  [[nodiscard]] std::size_t spool_bytes() const {
    return std::min(options.memory_budget.value_or(default_memory_budget), default_memory_budget) /
           16;
  }

  LoadProgress validate(Job first, const std::function<void(const ViewState&)>& on_rows) const {
    if (const Watcher& watcher = options.table.watcher) {
      first.request.table.watcher = [&](LoadProgress progress) {
        progress.is_validating = true;
        watcher(progress);
      };
    }
    return for_each_batch(first, [&](const HostBatch& batch) {
      batch.origins.blaming([&] { validate_rows(batch.samples, encoding, estimate.qubits); });
      on_rows(batch.samples);
    });
  }

  /// Validates the rows if that is worth it, and leaves the job that encodes them.
  void prepare(const std::filesystem::path& output) {
    const TableLayout layout = job.value().reader->layout;
    if (!validates_first(layout)) return;
    if (!keeps_rows(layout)) {
      validated = validate(take_job(), [](const ViewState&) {});
      job = open(share.source, options);
      return;
    }
    const auto spool = std::make_shared<Spool>(spool_bytes(), "the samples", spool_folder(output));
    validated = validate(take_job(), [&](const ViewState& rows) { spool->append(bytes_in(rows)); });
    job = open(source_of_kept_rows(spool, layout.dtype, layout.width),
               {.table = {.watcher = options.table.watcher},
                .encode = options.encode,
                .memory_budget = options.memory_budget});
    reads_kept_rows = true;
  }

  /// Kept rows have lost their places in the file, which only a bad one needs.
  void blame_in_table(const BadRow& error) const {
    Job again = open(share.source, options);
    std::int64_t row = error.row();
    for_each_batch(again, [&](const HostBatch& batch) {
      if (row < batch.samples.shape.rows)
        batch.origins.blaming([&] { throw BadRow{row, error.cause()}; });
      row -= batch.samples.shape.rows;
    });
  }

  /// Shows `write` each batch of states, and the number of all rows once that is known.
  LoadProgress encode(
      const std::function<void(const ViewState&, std::optional<std::int64_t>)>& write) {
    std::optional<std::int64_t> rows =
        options.table.nulls == Nulls::drop ? std::nullopt : estimate.rows;
    if (validated) rows = validated->rows;
    Pipeline pipeline{take_job()};
    try {
      while (const std::optional<EncodedBatch> batch = pipeline.next()) {
        write(*batch->host_states, batch->input.is_last ? pipeline.progress().rows : rows);
        if (options.table.watcher) options.table.watcher(pipeline.progress());
      }
    } catch (const BadRow& error) {
      if (reads_kept_rows) blame_in_table(error);
      throw;
    }
    return validated.value_or(pipeline.progress());
  }

  Communicator& comm;
  Device device;
  Encoding encoding;
  std::vector<Observable> observables;
  LoadOptions options;
  RowShare share;
  std::optional<Job> job = std::nullopt;
  LoadEstimate estimate = {};
  NpyLayout results = {};
  std::vector<std::string> notes = {};
  std::optional<LoadProgress> validated = std::nullopt;
  bool reads_kept_rows = false;
};

FileEncoder::FileEncoder(Device device, const TableSource& source, const Encoding& encoding,
                         const TableEncodeOptions& options, Communicator& comm)
    : state_{new State{
          comm, device, encoding, options.observables, load_options(options),
          share_rows(comm, *Internals::state(source),
                     {.table = options.table, .vector_is_column = encoding.takes_index()})}} {
  State& state = *state_;
  state.options.shard = state.share.shard;
  comm.together([&] { state.job = state.open(state.share.source, state.options); });
  const TableLayout& layout = state.job->reader->layout;
  state.estimate = state.job->estimate;
  state.results = {state.share.total, state.job->result_cols, state.job->result_dtype};
  if (state.keeps_rows(layout)) state.estimate.host_bytes += state.spool_bytes();
  state.notes = layout.notes;
}

FileEncoder::~FileEncoder() = default;

const LoadEstimate& FileEncoder::estimate() const { return state_->estimate; }
const std::vector<std::string>& FileEncoder::notes() const { return state_->notes; }

LoadProgress FileEncoder::validate(const std::function<void(const ConstView&)>& on_rows) {
  return state_->validate(state_->take_job(), [&](const ViewState& rows) {
    if (on_rows) on_rows(Internals::make<ConstView>(rows));
  });
}

LoadProgress FileEncoder::write(const std::filesystem::path& path) {
  State& state = *state_;
  Communicator& comm = state.comm;
  const RowShare& share = state.share;
  const bool has_rows = comm.size() == 1 || share.count > 0;
  comm.together([&] {
    if (!state.job) static_cast<void>(state.take_job());
    if (has_rows) state.prepare(path);
  });

  std::optional<NpyWriter> file;
  if (comm.size() > 1) file.emplace(path, state.results, comm, share.first, share.count);
  LoadProgress progress;
  comm.together([&] {
    if (!has_rows) return;
    progress = state.encode([&](const ViewState& states, std::optional<std::int64_t> rows) {
      // Only now, so that bad input sends not even a header down a pipe.
      if (!file) file.emplace(path, NpyLayout{rows, states.shape.cols, states.dtype});
      file->append(bytes_in(states));
    });
    require_rows(share.source.name, progress);
  });
  file.value().commit();
  return share.total_progress(comm, progress);
}

}  // namespace qferry
