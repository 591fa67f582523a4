#pragma once

#include "core/formats/table/reader.hpp"

namespace qferry::detail {

/// The positions that a request chooses among a table's columns.
struct Columns {
  std::vector<std::size_t> samples;
  std::optional<std::size_t> label;
};

/// `names` is empty if the `count` columns have none. Those that are `unwanted` are read only if
/// they are asked for. Throws InvalidArgument.
[[nodiscard]] Columns choose_columns(const std::vector<std::string>& names, std::size_t count,
                                     const ReadRequest& request,
                                     const std::vector<std::size_t>& unwanted = {});

/// Whatever their letter case.
[[nodiscard]] bool is_same_name(std::string_view first, std::string_view second);

/// Takes chunks from matrices that hold all of a table's columns.
class MatrixColumns {
 public:
  /// Sets the layout's types and width. Throws InvalidArgument.
  MatrixColumns(DType dtype, std::int64_t width, const ReadRequest& request, TableLayout& layout);

  /// Shares the matrix where it can.
  [[nodiscard]] Chunk chunk_of(const ViewState& matrix) const;
  [[nodiscard]] bool are_all_samples() const { return !chosen_; }

 private:
  std::optional<Columns> chosen_;  // unset for all: a row may have billions
  bool is_one_run_ = true;
  std::shared_ptr<BlockPool> blocks_;
};

}  // namespace qferry::detail
