#pragma once

#include "core/formats/arrow/schema.hpp"
#include "qferry/view.hpp"

namespace qferry::detail {

/// Whether any row of a batch is null as a whole. Its producer may not have counted them.
[[nodiscard]] bool has_null_row(const ArrowArray& batch);

/// One column of one batch. A row's values are those of its lists, however deep, in their order.
class ArrowColumn {
 public:
  /// The batch's rows start at `offset` of `values`.
  ArrowColumn(const ArrowType& type, const ArrowArray& values, std::int64_t offset)
      : type_{type}, values_{values}, offset_{offset} {}

  struct Span {
    /// Among the innermost values.
    std::int64_t first;
    std::int64_t count;
    /// A list on the way is null, so those values mean nothing.
    bool lacks_list = false;
    bool lacks_value = false;
  };
  [[nodiscard]] Span span(std::int64_t first_row, std::int64_t rows) const;
  /// Whether these rows all have `width` values, none of them null.
  [[nodiscard]] bool is_even(std::int64_t first_row, std::int64_t rows, std::int64_t width) const;

  /// The span as a row-major matrix. It lies in the batch's own memory, or else in `scratch`.
  /// Nulls are zero.
  [[nodiscard]] ViewState numbers(Span span, Shape shape, std::vector<std::byte>& scratch) const;
  /// For a row that is not null.
  [[nodiscard]] std::string_view text(std::int64_t row) const;

 private:
  const ArrowType& type_;
  const ArrowArray& values_;
  std::int64_t offset_;
};

}  // namespace qferry::detail
