#include "core/pipeline/row_share.hpp"

#include <array>

#include "core/base/text.hpp"
#include "core/pipeline/row_stream.hpp"
#include "core/pipeline/whole.hpp"

namespace qferry::detail {
namespace {

std::int64_t number_in(const std::string& text) { return parse_whole<std::int64_t>(text).value(); }

/// Before any are dropped.
std::int64_t count_all_rows(Communicator& comm, RowShare& share, const ReadRequest& request) {
  const std::vector<std::string> counts = comm.agree([&]() -> std::string {
    if (!share.source.can_reopen)
      throw InvalidArgument{
          named(share.source.name, "several ranks cannot read one pipe; give them a file")};
    if (comm.rank() != 0) return "";
    const TableLayout layout = open_reader(share.source, renewed(request))->layout;
    if (layout.rows) return concat(*layout.rows);
    const LoadProgress all = count_rows(share.source, request, {});
    share.empty_rows = all.empty_rows;
    return concat(all.rows + all.dropped_rows);
  });
  return number_in(counts.front());
}

}  // namespace

RowShare share_rows(Communicator& comm, const Source& source, const ReadRequest& request) {
  RowShare share{source, {comm.rank(), comm.size()}};
  if (comm.size() == 1) return share;
  const std::int64_t rows = count_all_rows(comm, share, request);
  share.source.open = [open = share.source.open, rows](const ReadRequest& asked) {
    std::unique_ptr<Reader> reader = open(asked);
    if (reader->layout.rows.value_or(rows) != rows)
      throw InvalidArgument{"the ranks see different files under this name"};
    reader->layout.rows = rows;
    return reader;
  };

  const std::vector<std::string> counts = comm.agree([&] {
    const auto [first, end] = rows_of_shard(rows, share.shard);
    const bool may_drop = request.table.nulls == Nulls::drop;
    return concat(may_drop ? count_rows(share.source, request, share.shard).rows : end - first);
  });
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (rank == comm.rank()) share.first = share.total;
    share.total += number_in(counts[rank]);
  }
  share.count = number_in(counts[comm.rank()]);
  share.dropped_rows = rows - share.total;
  comm.together([&] {
    require_rows(share.source.name, {.rows = share.total, .dropped_rows = share.dropped_rows});
  });
  return share;
}

LoadProgress RowShare::total_progress(Communicator& comm, const LoadProgress& own) const {
  if (comm.size() == 1) return own;
  std::array counts{static_cast<double>(own.filled_rows), static_cast<double>(empty_rows)};
  comm.sum(counts);
  return {total, 1.0, dropped_rows, static_cast<std::int64_t>(counts[0]),
          static_cast<std::int64_t>(counts[1])};
}

}  // namespace qferry::detail
