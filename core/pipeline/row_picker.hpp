#pragma once

#include "core/pipeline/row_stream.hpp"

namespace qferry::detail {

/// A shard's rows as they are decoded, under the policy for nulls. It copies none. For a shuffle it
/// only takes the parts in a random order.
class RowPicker final : public RowStream {
 public:
  RowPicker(Reader& reader, const std::string& name, const RowChoice& choice, DecodeLimits limits,
            const ReadRequest& request);

  [[nodiscard]] std::int64_t rows_of_all() const override { return rows_of_all_; }
  void stop() override { decoder_.stop(); }

 private:
  [[nodiscard]] std::optional<std::vector<PartChoice>> choose_parts(
      const TableLayout& layout) const;
  bool refill() override;
  void add_run(const std::shared_ptr<const PlacedChunk>& from);
  void add_turns(const std::shared_ptr<const PlacedChunk>& from);
  void count_incomplete_row();

  RowChoice choice_;
  bool deals_;
  /// The positions that it reads, if the table knows its length.
  std::optional<std::pair<std::int64_t, std::int64_t>> range_;
  std::string name_;
  std::int64_t rows_met_ = 0;  // of the range
  std::int64_t rows_of_all_;
  Decoder decoder_;
};

}  // namespace qferry::detail
