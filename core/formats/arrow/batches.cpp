#include "core/formats/arrow/batches.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/formats/table/columns.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"

namespace qferry::detail {
namespace {

constexpr std::int64_t grain_values = std::int64_t{1} << 17;

/// 0 if the type does not fix it.
std::int64_t fixed_width(const ArrowType& type) {
  if (!type.is_list()) return 1;
  const std::int64_t inner =
      type.kind == ArrowType::Kind::fixed_list ? fixed_width(type.inner[0]) : 0;
  std::int64_t width = 0;
  if (__builtin_mul_overflow(inner, type.size, &width))
    throw InvalidArgument{"the size of a row overflows"};
  require_row_fits(width);
  return width;
}

}  // namespace

ArrowBatches::ArrowBatches(const ArrowSchema& schema, ReadRequest request, bool are_narrowed)
    : columns_{columns_of(schema)}, request_{std::move(request)} {
  const auto& [names, types, index, is_bare] = columns_;
  if (names.empty()) throw InvalidArgument{"the table has no columns"};
  const Columns chosen = choose_columns(names, names.size(), request_, index);
  read_.assign(chosen.samples.begin(), chosen.samples.end());
  if (chosen.label) read_.push_back(static_cast<int>(*chosen.label));
  std::ranges::sort(read_);
  read_.erase(std::unique(read_.begin(), read_.end()), read_.end());

  std::vector<std::string> unfit;
  std::vector<std::string> others;
  for (const std::size_t column : chosen.samples) {
    samples_.push_back(choose(column, are_narrowed));
    if (const auto own = types[column].number_type()) {
      dtype_ = samples_.size() == 1 ? *own : common_type(dtype_, *own).value();
    } else if (unfit.size() < 12) {
      unfit.push_back(
          concat("column ", names[column], " holds ", types[column].leaf().description));
      others.push_back(name_for_option(names[column], column));
    }
  }
  if (!unfit.empty()) {
    throw InvalidArgument{concat(comma_separated(unfit), ", not numbers; leave that out with ",
                                 request_.option("exclude", others), ", or choose with ",
                                 request_.option("columns", std::vector<std::string>{"a", "b"}))};
  }
  if (chosen.label) {
    const ArrowType& type = types[*chosen.label];
    if (type.is_list() || !(type.is_text() || type.number_type())) {
      throw InvalidArgument{concat("a label is a number or text, but column ", names[*chosen.label],
                                   " holds ", type.is_list() ? "lists" : type.leaf().description)};
    }
    label_ = choose(*chosen.label, are_narrowed);
  }
  for (const std::size_t column : index) {
    if (!request_.table.columns.empty() || column == chosen.label ||
        std::ranges::count(request_.table.exclude, names[column]) > 0)
      continue;
    notes_.push_back(concat("left out column ", names[column], ", which is the index of pandas"));
  }
}

ArrowBatches::Chosen ArrowBatches::choose(std::size_t column, bool are_narrowed) const {
  const auto rank = std::ranges::lower_bound(read_, static_cast<int>(column)) - read_.begin();
  return {column, are_narrowed ? static_cast<std::size_t>(rank) : column,
          fixed_width(columns_.types[column])};
}

ArrowColumn ArrowBatches::column_in(const ArrowBatch& batch, const Chosen& chosen) const {
  const ArrowArray& values = batch->held;
  if (columns_.is_bare) return {columns_.types[0], values, 0};
  if (std::cmp_greater_equal(chosen.child, values.n_children))
    throw InvalidArgument{"a batch has fewer columns than its table"};
  return {columns_.types[chosen.column], *values.children[chosen.child], values.offset};
}

bool ArrowBatches::knows_widths() const {
  return std::ranges::all_of(samples_, [](const Chosen& chosen) { return chosen.width > 0; });
}

void ArrowBatches::learn_widths(const ArrowBatch& batch) {
  for (Chosen& chosen : samples_) {
    for (std::int64_t row = 0; chosen.width == 0 && row < batch->held.length; ++row) {
      if (const auto span = column_in(batch, chosen).span(row, 1); !span.lacks_list)
        chosen.width = span.count;
    }
  }
}

void ArrowBatches::describe(TableLayout& layout, bool has_rows) {
  for (Chosen& chosen : samples_) {
    const std::string& name = layout.names.emplace_back(columns_.names[chosen.column]);
    if (chosen.width == 0 && has_rows) {
      throw InvalidArgument{
          concat("column ", name, " holds no values: each of its lists is null or empty")};
    }
    chosen.width = std::max<std::int64_t>(1, chosen.width);
    width_ += chosen.width;
    require_row_fits(width_);
  }
  layout.dtype = dtype_;
  layout.width = width_;
  layout.notes = notes_;
  if (!label_) return;
  layout.has_text_labels = columns_.types[label_->column].is_text();
  layout.label_dtype = columns_.types[label_->column].number_type();
}

bool ArrowBatches::admit(const ArrowColumn::Span& span, const Chosen& chosen, std::int64_t row,
                         Chunk& chunk) const {
  const std::string& name = columns_.names[chosen.column];
  if (!span.lacks_list && span.count != chosen.width) {
    chunk.fault = concat("wrong width: column ", name, " has ", counted(span.count, "value"),
                         " where its first list has ", chosen.width);
  } else if (span.lacks_value && request_.table.nulls == Nulls::error) {
    chunk.fault = request_.null_complaint(name);
  } else {
    if (span.lacks_value) chunk.incomplete.push_back(static_cast<std::int32_t>(row));
    return true;
  }
  chunk.samples.shape.rows = row;
  return false;
}

ViewState ArrowBatches::gather(const ArrowBatch& batch, std::span<const Chosen> columns,
                               DType dtype, std::int64_t first, Chunk& chunk) const {
  const std::int64_t rows = chunk.rows();
  Shape shape{rows, 0};
  for (const Chosen& chosen : columns) shape.cols += chosen.width;
  chunk.bytes += dense_bytes(shape, dtype);
  std::vector<std::byte> scratch;
  if (const ArrowColumn only = column_in(batch, columns[0]);
      columns.size() == 1 && rows > 0 && only.is_even(first, rows, shape.cols)) {
    ViewState shared = only.numbers(only.span(first, rows), shape, scratch);
    shared.owner = batch;
    if (scratch.empty()) return shared;
  }
  // Single values stay in their columns, which an odd number of cache lines keeps from colliding.
  const bool is_by_column = std::ssize(columns) == shape.cols && rows >= 64;
  const auto line = static_cast<std::int64_t>(64 / size_of(dtype));
  const std::int64_t height = is_by_column ? ((rows + line - 1) / line | 1) * line : rows;
  const auto block = request_.blocks->take(dense_bytes({height, shape.cols}, dtype));
  ViewState all = row_major_view(block.get(), dtype, shape);
  if (is_by_column) all.strides = {1, height};

  std::vector<std::pair<ViewState, ViewState>> copies;
  std::int64_t left = 0;
  for (const Chosen& chosen : columns) {
    const ArrowColumn column = column_in(batch, chosen);
    const ViewState target =
        slice_columns(all, std::exchange(left, left + chosen.width), chosen.width);
    if (rows > 0 && column.is_even(first, rows, chosen.width)) {
      scratch.clear();
      const ViewState source = column.numbers(column.span(first, rows), target.shape, scratch);
      scratch.empty() ? void(copies.emplace_back(target, source)) : convert(target, source);
      continue;
    }
    for (std::int64_t row = 0; row < chunk.rows(); ++row) {
      const ArrowColumn::Span span = column.span(first + row, 1);
      if (admit(span, chosen, row, chunk))
        convert(slice_rows(target, row, 1), column.numbers(span, {1, chosen.width}, scratch));
    }
  }
  // A table of few row groups has few threads to decode it.
  const std::int64_t grain =
      std::max<std::int64_t>(1, grain_values / std::max<std::int64_t>(1, rows));
  parallel_for(std::ssize(copies), grain, [&](std::int64_t from, std::int64_t to) {
    for (; from < to; ++from) convert(copies[from].first, copies[from].second);
  });
  all.owner = block;
  return all;
}

Chunk ArrowBatches::chunk_of(const ArrowBatch& batch, std::int64_t first, std::int64_t rows) const {
  Chunk chunk{row_major_view(nullptr, dtype_, {rows, width_})};
  ViewState samples = gather(batch, samples_, dtype_, first, chunk);
  if (const auto dtype = label_ ? columns_.types[label_->column].number_type() : std::nullopt) {
    chunk.labels = gather(batch, {&*label_, 1}, *dtype, first, chunk);
  } else if (label_) {
    const ArrowColumn column = column_in(batch, *label_);
    for (std::int64_t row = 0; row < chunk.rows(); ++row) {
      const ArrowColumn::Span span = column.span(first + row, 1);
      if (!admit(span, *label_, row, chunk)) break;
      chunk.bytes +=
          sizeof(std::string) +
          chunk.label_texts.emplace_back(span.lacks_value ? "" : column.text(first + row)).size();
    }
  }
  samples.shape.rows = chunk.rows();
  chunk.samples = std::move(samples);
  std::ranges::sort(chunk.incomplete);
  chunk.incomplete.erase(std::unique(chunk.incomplete.begin(), chunk.incomplete.end()),
                         chunk.incomplete.end());
  return chunk;
}

bool ArrowBatches::emit_chunks(const ArrowBatch& batch, const Emit& emit) const {
  const ArrowArray& values = batch->held;
  if (!columns_.is_bare && has_null_row(values)) {
    throw InvalidArgument{"the rows are structs that may be null; unnest them into columns"};
  }
  const std::int64_t step = request_.rows_per_piece(dense_bytes({1, width_}, dtype_));
  for (std::int64_t first = 0; first < values.length; first += step) {
    Chunk chunk = chunk_of(batch, first, std::min(step, values.length - first));
    const bool is_last = chunk.fault.has_value();
    emit(std::move(chunk));
    if (is_last) return false;
  }
  return true;
}

}  // namespace qferry::detail
