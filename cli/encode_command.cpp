#include "cli/encode_command.hpp"

#include <algorithm>
#include <iostream>

#include "cli/preview.hpp"
#include "cli/progress.hpp"
#include "cli/remarks.hpp"
#include "cli/row_share.hpp"
#include "cli/shared_npy.hpp"
#include "core/base/text.hpp"
#include "core/pipeline/whole.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/qferry.hpp"

namespace qferry::cli {
namespace {

using detail::concat;
using detail::Internals;
using detail::readable_bytes;

Shape state_shape(const detail::Job& job, std::int64_t rows) {
  return {rows, std::int64_t{1} << job.estimate.qubits};
}

std::string method_of(const detail::Job& job) {
  return concat('(', job.encoding.name(), ", ", detail::counted(job.estimate.qubits, "qubit"),
                ") on ", job.device.name());
}

void print_estimate(const detail::Job& job) {
  const LoadEstimate& plan = job.estimate;
  const Shape shape = state_shape(job, plan.rows.value_or(1));
  std::cout << "States: " << (plan.rows ? "" : "each row gives ")
            << detail::describe(shape, plan.dtype) << ' ' << method_of(job) << ", "
            << readable_bytes(detail::dense_bytes(shape, plan.dtype)) << '\n'
            << "Batches: up to " << detail::counted(plan.batch_size, "row") << '\n'
            << "Host memory: up to " << readable_bytes(plan.host_bytes) << '\n';
  if (!job.device.is_cpu())
    std::cout << "Device memory: up to " << readable_bytes(plan.device_bytes) << '\n';
}

LoadProgress validate(detail::Job& job,
                      const std::function<void(const detail::HostBatch&)>& on_batch = {}) {
  Progress bar{"Checking"};
  return detail::validate_whole(
      job, [&](const LoadProgress& progress) { bar.show(progress); }, on_batch);
}

void preview(detail::Job job) {
  // Kept until every row has passed, since a state may be huge.
  std::vector<detail::ViewState> first_rows;
  const LoadProgress progress = validate(job, [&](const detail::HostBatch& batch) {
    for (std::int64_t row = 0;
         row < batch.samples.shape.rows && first_rows.size() < previewed_states; ++row) {
      first_rows.push_back(detail::slice_rows(batch.samples, row, 1));
    }
  });
  const Stream stream{job.device};
  std::string text = concat(detail::describe(state_shape(job, progress.rows), job.estimate.dtype),
                            ' ', method_of(job), '\n');
  for (std::size_t row = 0; row < first_rows.size(); ++row) {
    const Array state = encode(stream, Internals::make<ConstView>(first_rows[row]), job.encoding,
                               {job.estimate.qubits, job.estimate.dtype});
    state.wait();
    text += concat("\nrow ", row, '\n', draw_state(state));
  }
  print_remarks(job.name, detail::remarks_on(progress));
  std::cout << text << "\nAdd -o STATES.npy to save the states.\n";
}

/// Where states dwarf their samples, a pass over those costs little, and finds a late bad row
/// early.
bool is_worth_validating(const detail::Job& job) {
  return job.reader->layout.width * 64 <= state_shape(job, 1).cols;
}

detail::Job open_job(const EncodeRequest& request, Device device, const detail::Source& source,
                     Shard shard = {}) {
  return {device,
          source,
          Encoding::named(request.encoding, request.settings),
          {.table = request.table,
           .encode = {request.qubits, request.dtype},
           .shard = shard,
           .memory_budget = request.memory},
          detail::Destination::host};
}

void print_written(const EncodeRequest& request, Shape shape, const std::string& method) {
  // Not on standard output, which may be the file itself.
  std::cerr << "Wrote " << request.output << ": " << detail::describe(shape, request.dtype) << ' '
            << method << '\n';
}

void encode_alone(const EncodeRequest& request) {
  const TableSource table{request.input};
  const detail::Source& source = *Internals::state(table);
  const auto open = [&] { return open_job(request, Device::open(request.device), source); };
  detail::Job job = open();
  print_remarks(job.name, job.reader->layout.notes);
  if (request.only_estimates) return print_estimate(job);
  if (request.output.empty()) return preview(std::move(job));

  std::optional<std::int64_t> rows =
      request.table.nulls == Nulls::drop ? std::nullopt : job.estimate.rows;
  if (source.can_reopen && is_worth_validating(job)) {
    rows = validate(job).rows;
    job = open();
  }
  const std::string method = method_of(job);
  Shape shape = state_shape(job, 0);
  const LoadProgress progress = [&] {
    Progress bar{"Encoding"};
    return detail::write_whole(std::move(job), request.output, rows,
                               [&](const LoadProgress& done) { bar.show(done); });
  }();
  shape.rows = progress.rows;
  print_remarks(source.name, detail::remarks_on(progress));
  print_written(request, shape, method);
}

LoadProgress write_share(detail::Job job, SharedNpy& file, bool shows_progress) {
  Progress bar{"Encoding"};
  detail::Pipeline pipeline{std::move(job)};
  while (const std::optional<detail::EncodedBatch> batch = pipeline.next()) {
    const detail::ViewState& states = batch->host_states.value();
    file.append({static_cast<const std::byte*>(states.data),
                 detail::dense_bytes(states.shape, states.dtype)});
    if (shows_progress) bar.show(pipeline.progress());
  }
  return pipeline.progress();
}

void encode_together(const EncodeRequest& request, Communicator& comm) {
  const Device device = open_for_rank(comm, request.device);
  const Encoding encoding = Encoding::named(request.encoding, request.settings);
  const RowShare share = share_rows(
      comm, request.input, {.table = request.table, .vector_is_column = encoding.takes_index()});
  std::optional<detail::Job> job;
  detail::together(comm, [&] {
    job = open_job(request, device, share.source, share.shard);
    if (share.count == 0 || !is_worth_validating(*job)) return;
    detail::validate_whole(*job, {});
    job = open_job(request, device, share.source, share.shard);
  });
  const Shape shape = state_shape(job.value(), share.total);
  const std::string method =
      concat(method_of(*job), " and ", detail::counted(comm.size() - 1, "more rank"));

  SharedNpy file{comm, request.output, shape, request.dtype, share.first, share.count};
  LoadProgress progress;
  detail::together(comm, [&] {
    if (share.count > 0) progress = write_share(*std::move(job), file, comm.rank() == 0);
  });
  file.commit();
  print_shared_remarks(comm, share, progress);
  if (comm.rank() == 0) print_written(request, shape, method);
}

}  // namespace

void run_encode(const EncodeRequest& request, Communicator& comm) {
  if (comm.size() > 1 && !request.output.empty() && !request.only_estimates)
    return encode_together(request, comm);
  on_first_rank(comm, [&] { encode_alone(request); });
}

}  // namespace qferry::cli
