#include "core/formats/array_source.hpp"

#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/formats/io/file_stamp.hpp"
#include "core/formats/table/columns.hpp"
#include "core/runtime/buffer.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/internals.hpp"
#include "core/runtime/layout.hpp"
#include "qferry/error.hpp"
#include "qferry/pinned.hpp"

namespace qferry::detail {
namespace {

struct Arrays {
  ViewState samples;
  bool is_vector;
  std::optional<ViewState> labels;
  std::optional<std::vector<std::string>> label_texts;
  /// Of the archive whose memory they may be mapped from.
  std::string path;
  std::optional<FileStamp> stamp;

  void require_unchanged() const {
    if (!stamp) return;
    // A file that has taken the name leaves ours as it was.
    const auto now = FileStamp::of(std::filesystem::path{path});
    if (now && now->identity == stamp->identity && now != stamp)
      throw InvalidArgument{changed_file_complaint};
  }
};

ViewState as_column(ViewState row) {
  row.shape = {row.shape.cols, 1};
  row.strides = {row.strides.col, 1};
  return row;
}

class ArrayReader final : public Reader {
 public:
  ArrayReader(std::shared_ptr<const Arrays> arrays, const ReadRequest& request)
      : arrays_{std::move(arrays)},
        is_column_{arrays_->is_vector &&
                   (request.vector_is_column || arrays_->labels || arrays_->label_texts)},
        samples_{is_column_ ? as_column(arrays_->samples) : arrays_->samples},
        columns_{samples_.dtype, samples_.shape.cols, request, layout},
        blocks_{request.blocks},
        part_rows_{request.rows_per_piece(dense_bytes({1, samples_.shape.cols}, samples_.dtype))} {
    const auto& labels = arrays_->labels;
    const auto& texts = arrays_->label_texts;
    const std::int64_t rows = samples_.shape.rows;
    if (const std::int64_t count = labels  ? labels->shape.rows
                                   : texts ? std::ssize(*texts)
                                           : rows;
        count != rows) {
      throw InvalidArgument{
          concat("there are ", counted(count, "label"), " for ", counted(rows, "row"))};
    }
    if (labels) layout.label_dtype = labels->dtype;
    layout.has_text_labels = texts.has_value();
    layout.is_vector = arrays_->is_vector && !is_column_;
    layout.rows = rows;
    layout.can_index = true;
    layout.may_lack_values = false;
    layout.part_rows = even_parts(rows, part_rows_);
  }

  std::optional<Part> part(std::size_t index) override {
    if (index >= layout.part_rows.size()) return std::nullopt;
    const std::int64_t first = static_cast<std::int64_t>(index) * part_rows_;
    const auto decode = [this, first, count = layout.part_rows[index]](const Emit& emit) {
      Chunk chunk = chunk_of([&](const ViewState& all) {
        ViewState rows = slice_rows(all, first, count);
        if (!arrays_->stamp) return rows;
        // A mapping would show later changes to the file.
        ViewState copy = blocks_->take_rows(rows.shape, rows.dtype);
        convert(copy, rows);
        return copy;
      });
      if (const auto& texts = arrays_->label_texts)
        chunk.label_texts.assign(texts->begin() + first, texts->begin() + first + count);
      emit(std::move(chunk));
    };
    return Part{decode, first};
  }

  [[nodiscard]] Chunk take(std::span<const std::int64_t> rows) const override {
    Chunk chunk = chunk_of([&](const ViewState& all) { return gather(all, rows); });
    if (const auto& texts = arrays_->label_texts) {
      for (const std::int64_t row : rows) chunk.label_texts.push_back((*texts)[row]);
    }
    return chunk;
  }

 private:
  /// `choose` gives some rows of the samples, and the same of the labels.
  template <class Choose>
  [[nodiscard]] Chunk chunk_of(const Choose& choose) const {
    arrays_->require_unchanged();
    Chunk chunk = columns_.chunk_of(choose(samples_));
    if (arrays_->labels) chunk.labels = choose(*arrays_->labels);
    arrays_->require_unchanged();
    return chunk;
  }

  [[nodiscard]] ViewState gather(const ViewState& all, std::span<const std::int64_t> rows) const {
    ViewState chosen = blocks_->take_rows({std::ssize(rows), all.shape.cols}, all.dtype);
    const std::size_t row_bytes = dense_bytes({1, all.shape.cols}, all.dtype);
    parallel_for(std::ssize(rows), rows_per_take_grain(row_bytes),
                 [&](std::int64_t i, std::int64_t end) {
                   // Without their owners, whose counts the threads would fight over.
                   const ViewState to = row_major_view(chosen.data, all.dtype, chosen.shape);
                   ViewState from = row_major_view(all.data, all.dtype, all.shape);
                   from.strides = all.strides;
                   for (; i < end; ++i) convert(slice_rows(to, i, 1), slice_rows(from, rows[i], 1));
                 });
    return chosen;
  }

  std::shared_ptr<const Arrays> arrays_;
  bool is_column_;
  ViewState samples_;
  MatrixColumns columns_;
  std::shared_ptr<BlockPool> blocks_;
  std::int64_t part_rows_;
};

ViewState lasting_host_memory(const ConstView& given, std::string_view role) {
  const ViewState& view = Internals::state(given);
  if (view.device && !view.device->is_cpu())
    throw InvalidArgument{
        concat("the ", role, " are on a GPU already; encode them, or rows of them, directly")};
  if (footprint(view).bytes > 0 && (view.data == nullptr || !(view.buffer || has_owner(view))))
    throw InvalidArgument{
        concat("the ", role, " of a table are read later, so they need an owner; see owned_by")};
  if (const auto written = view.buffer ? view.buffer->writes().latest() : nullptr)
    written->await_end();
  await_uses(view);
  return view;
}

}  // namespace

Source source_of_arrays(TableArrays given) {
  const auto arrays = std::make_shared<Arrays>(Arrays{
      lasting_host_memory(given.samples, "samples"), given.is_vector, std::nullopt,
      std::move(given.label_texts), given.path, FileStamp::of(std::filesystem::path{given.path})});
  if (given.is_vector && given.samples.shape().rows != 1)
    throw InvalidArgument{concat("a vector is one row, not ", given.samples.shape().rows)};
  if (given.labels) {
    arrays->labels = lasting_host_memory(*given.labels, "labels");
    if (arrays->labels->shape.cols != 1)
      throw InvalidArgument{concat("labels are one value a row, not ", arrays->labels->shape.cols)};
  }
  return {std::move(given.path),
          [arrays](const ReadRequest& request) {
            return std::make_unique<ArrayReader>(arrays, request);
          },
          true};
}

}  // namespace qferry::detail
