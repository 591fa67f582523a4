#include "cli/row_share.hpp"

#include <array>

#include "cli/remarks.hpp"
#include "core/base/text.hpp"
#include "core/pipeline/row_stream.hpp"
#include "core/pipeline/whole.hpp"
#include "core/runtime/internals.hpp"

namespace qferry::cli {
namespace {

using detail::Source;

std::int64_t number_in(const std::string& text) {
  return detail::parse_whole<std::int64_t>(text).value();
}

/// Before any are dropped.
std::int64_t count_all_rows(Communicator& comm, RowShare& share, const std::string& path,
                            const detail::ReadRequest& request) {
  const std::vector<std::string> counts = detail::agree(comm, [&]() -> std::string {
    share.source = *detail::Internals::state(TableSource{path});
    require_file(share.source);
    if (comm.rank() != 0) return "";
    const detail::TableLayout layout =
        detail::open_reader(share.source, detail::renewed(request))->layout;
    print_remarks(share.source.name, layout.notes);
    if (layout.rows) return detail::concat(*layout.rows);
    const LoadProgress all = detail::count_rows(share.source, request, {});
    share.empty_rows = all.empty_rows;
    return detail::concat(all.rows + all.dropped_rows);
  });
  return number_in(counts.front());
}

}  // namespace

void require_file(const Source& source) {
  if (source.can_reopen) return;
  throw InvalidArgument{
      detail::named(source.name, "several ranks cannot read one pipe; give them a file")};
}

RowShare share_rows(Communicator& comm, const std::string& path,
                    const detail::ReadRequest& request) {
  RowShare share{{}, {comm.rank(), comm.size()}};
  const std::int64_t rows = count_all_rows(comm, share, path, request);
  share.source.open = [open = share.source.open, rows](const detail::ReadRequest& asked) {
    std::unique_ptr<detail::Reader> reader = open(asked);
    if (reader->layout.rows.value_or(rows) != rows)
      throw InvalidArgument{"the ranks see different files under this name"};
    reader->layout.rows = rows;
    return reader;
  };

  const std::vector<std::string> counts = detail::agree(comm, [&] {
    const auto [first, end] = detail::rows_of_shard(rows, share.shard);
    const bool may_drop = request.table.nulls == Nulls::drop;
    return detail::concat(may_drop ? detail::count_rows(share.source, request, share.shard).rows
                                   : end - first);
  });
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (rank == comm.rank()) share.first = share.total;
    share.total += number_in(counts[rank]);
  }
  share.count = number_in(counts[comm.rank()]);
  share.dropped_rows = rows - share.total;
  detail::together(comm, [&] {
    detail::require_rows(share.source.name,
                         {.rows = share.total, .dropped_rows = share.dropped_rows});
  });
  return share;
}

void print_shared_remarks(Communicator& comm, const RowShare& share, const LoadProgress& own) {
  std::array filled{static_cast<double>(own.filled_rows)};
  comm.sum(filled);
  if (comm.rank() != 0) return;
  print_remarks(share.source.name,
                detail::remarks_on({.dropped_rows = share.dropped_rows,
                                    .filled_rows = static_cast<std::int64_t>(filled[0]),
                                    .empty_rows = share.empty_rows}));
}

}  // namespace qferry::cli
