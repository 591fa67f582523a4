#pragma once

#include "core/formats/arrow/column.hpp"
#include "core/formats/table/reader.hpp"

namespace qferry::detail {

using ArrowBatch = std::shared_ptr<ArrowOwned<ArrowArray>>;

/// Turns the record batches of one table into chunks.
class ArrowBatches {
 public:
  /// A batch holds all of the schema's columns, or if `are_narrowed`, just columns_read().
  /// Throws InvalidArgument for a chosen column that holds no numbers.
  ArrowBatches(const ArrowSchema& schema, ReadRequest request, bool are_narrowed);

  /// In ascending order.
  [[nodiscard]] const std::vector<int>& columns_read() const { return read_; }

  /// Only the values tell how long a list is, so batches are shown here until it is known.
  [[nodiscard]] bool knows_widths() const;
  void learn_widths(const ArrowBatch& batch);
  /// Sets all but the rows and parts. Throws InvalidArgument.
  void describe(TableLayout& layout, bool has_rows);

  /// On any thread. False once a chunk has a fault.
  bool emit_chunks(const ArrowBatch& batch, const Emit& emit) const;

 private:
  struct Chosen {
    std::size_t column;
    /// Among a batch's children.
    std::size_t child;
    /// 0 until it is known.
    std::int64_t width;
  };
  [[nodiscard]] Chosen choose(std::size_t column, bool are_narrowed) const;
  [[nodiscard]] ArrowColumn column_in(const ArrowBatch& batch, const Chosen& chosen) const;
  [[nodiscard]] Chunk chunk_of(const ArrowBatch& batch, std::int64_t first,
                               std::int64_t rows) const;
  [[nodiscard]] ViewState gather(const ArrowBatch& batch, std::span<const Chosen> columns,
                                 DType dtype, std::int64_t first, Chunk& chunk) const;
  /// Gives false for a row of the wrong width, or one that the policy refuses, and ends the chunk
  /// there.
  bool admit(const ArrowColumn::Span& span, const Chosen& chosen, std::int64_t row,
             Chunk& chunk) const;

  ArrowColumns columns_;
  ReadRequest request_;
  std::vector<int> read_;
  std::vector<Chosen> samples_;
  std::optional<Chosen> label_;
  std::vector<std::string> notes_;
  DType dtype_ = DType::float64;
  std::int64_t width_ = 0;
};

}  // namespace qferry::detail
