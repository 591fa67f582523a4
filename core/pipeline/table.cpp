#include "qferry/table.hpp"

#include "core/encode/qubits.hpp"
#include "core/encode/validate.hpp"
#include "core/pipeline/points.hpp"
#include "core/pipeline/row_share.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/trace.hpp"

namespace qferry {

using detail::Internals;

struct Table::State : detail::WholeTable {
  LoadProgress progress = {};
  std::int64_t first_row = 0;
};

Table::Table(const TableSource& source, const TableOptions& options, TableUse use,
             Communicator& comm) {
  const detail::Trace trace{"qferry::read_table"};
  const detail::ReadRequest request{.table = options, .vector_is_column = use == TableUse::indices};
  const detail::RowShare share = detail::share_rows(comm, *Internals::state(source), request);
  const auto read = [&] {
    detail::WholeTable table = detail::read_whole(share.source, request, share.shard);
    // An empty cloud is a cloud, and one shard of several may be empty too.
    const LoadProgress& progress = table.rows.progress;
    if (share.shard.count == 1 && (use != TableUse::points || progress.dropped_rows > 0))
      detail::require_rows(share.source.name, progress);
    if (use == TableUse::points) detail::order_axes(table, source.name(), options);
    return table;
  };
  State state;
  comm.together([&] {
    // A stream or an array, which has no name, may be tied to the caller's thread.
    state = {source.name().empty() ? read() : detail::watched(request, read)};
  });
  state.progress = share.total_progress(comm, state.rows.progress);
  state.first_row = share.first;
  state_ = std::make_shared<const State>(std::move(state));
}

HostArray Table::values() const {
  const detail::ViewState& rows = state_->rows.samples;
  return Internals::make<HostArray>(rows.owner, rows.dtype, rows.shape);
}

const std::vector<std::string>& Table::names() const { return state_->layout.names; }
bool Table::is_vector() const { return state_->layout.is_vector; }
const std::vector<std::string>& Table::notes() const { return state_->layout.notes; }
const LoadProgress& Table::progress() const { return state_->progress; }
std::int64_t Table::first_row() const { return state_->first_row; }

void Table::blaming(const std::function<void()>& work) const { state_->rows.origins.blaming(work); }

void Table::validate(const Encoding& encoding, int qubits) const {
  static_cast<void>(
      detail::resolve_qubits(encoding, values(), qubits, detail::max_fidelity_qubits(encoding)));
  blaming([&] { detail::validate_rows(state_->rows.samples, encoding, qubits); });
}

HostArray read_table(const TableSource& source, const TableOptions& options) {
  return Table{source, options}.values();
}

EncodedTable encode_table(const Stream& stream, const TableSource& source, const Encoding& encoding,
                          const TableEncodeOptions& options) {
  if (!options.observables.empty())
    throw InvalidArgument{"encode_table gives states; for observables use a FileEncoder"};
  detail::Job job = detail::open_job(stream.device(), *Internals::state(source), encoding,
                                     detail::load_options(options));
  EncodedTable encoded = detail::encode_whole(stream, job);
  encoded.is_vector = job.reader->layout.is_vector;
  encoded.notes = job.reader->layout.notes;
  return encoded;
}

}  // namespace qferry
