#include "cli/encode_command.hpp"

#include <algorithm>
#include <iostream>

#include "cli/preview.hpp"
#include "cli/progress.hpp"
#include "cli/remarks.hpp"
#include "core/memory/layout.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/text.hpp"
#include "core/table/whole.hpp"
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

LoadProgress screen(detail::Job& job,
                    const std::function<void(const detail::HostBatch&)>& on_batch = {}) {
  Progress bar{"Checking"};
  return detail::screen_whole(
      job, [&](const LoadProgress& progress) { bar.show(progress); }, on_batch);
}

void preview(detail::Job job) {
  // Kept until every row has passed, since a state may be huge.
  std::vector<detail::ViewState> first_rows;
  const LoadProgress progress = screen(job, [&](const detail::HostBatch& batch) {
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
bool is_worth_screening(const detail::Job& job) {
  return job.reader->layout.width * 64 <= state_shape(job, 1).cols;
}

}  // namespace

void run_encode(const EncodeRequest& request) {
  const TableSource table{request.input};
  const detail::Source& source = *Internals::state(table);
  const auto open = [&] {
    return detail::Job{Device::open(request.device),
                       source,
                       Encoding::named(request.encoding, request.settings),
                       {.table = request.table,
                        .encode = {request.qubits, request.dtype},
                        .memory_budget = request.memory},
                       detail::Destination::host};
  };
  detail::Job job = open();
  print_remarks(job.name, job.reader->layout.notes);
  if (request.only_estimates) return print_estimate(job);
  if (request.output.empty()) return preview(std::move(job));

  std::optional<std::int64_t> rows =
      request.table.nulls == Nulls::drop ? std::nullopt : job.estimate.rows;
  if (source.can_reopen && is_worth_screening(job)) {
    rows = screen(job).rows;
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
  // Not on standard output, which may be the file itself.
  std::cerr << "Wrote " << request.output << ": " << detail::describe(shape, request.dtype) << ' '
            << method << '\n';
}

}  // namespace qferry::cli
