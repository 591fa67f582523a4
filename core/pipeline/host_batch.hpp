#pragma once

#include "core/pipeline/row_stream.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {

/// Leads from a batch's rows back to their places in the table.
class Origins {
 public:
  struct Origin {
    std::shared_ptr<const Place> place;
    std::int32_t first;
    std::int32_t count;
    /// Of its first row, among those of the whole table.
    std::int64_t position;
  };

  void add(const Run& run) {
    runs_.push_back({run.from->place, run.first, run.count, run.from->position + run.first});
  }
  [[nodiscard]] const std::vector<Origin>& runs() const { return runs_; }
  /// Gives those after the first `kept` rows.
  [[nodiscard]] Origins split_off(std::int64_t kept);

  /// Runs `work`, and gives a bad row that it throws the table's number for it.
  void blaming(const std::function<void()>& work) const;

 private:
  std::vector<Origin> runs_;
};

/// Rows side by side in row-major memory, with its owner.
struct HostBatch {
  ViewState samples;
  std::optional<ViewState> labels = std::nullopt;
  std::vector<std::string> label_texts = {};
  Origins origins = {};
  /// At its end.
  LoadProgress progress = {};
  /// No rows follow. The last batch may have none itself.
  bool is_last = false;
  /// What kept it from having more.
  std::exception_ptr error = nullptr;
  /// It counts even with no rows: another shard has a batch in its place.
  bool evens_shards = false;

  /// Gives a batch of the rows after the first `kept`.
  [[nodiscard]] HostBatch split_off(std::int64_t kept);
};

/// Row-major host memory with its owner, pinned if there is a `device`.
[[nodiscard]] ViewState allocate_rows(Shape shape, DType dtype, std::optional<Device> device);

/// Takes up to `max_rows`, or unset all that are left, into memory from allocate_rows().
[[nodiscard]] HostBatch gather_batch(RowStream& rows, const TableLayout& layout,
                                     std::optional<std::int64_t> max_rows,
                                     std::optional<Device> device);

}  // namespace qferry::detail
