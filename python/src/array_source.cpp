#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "core/formats/io/file_stamp.hpp"
#include "core/formats/table/columns.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/layout.hpp"
#include "python/src/sources.hpp"
#include "qferry/error.hpp"

namespace qferry::python {
namespace {

struct Arrays {
  detail::Tensor samples;
  std::optional<detail::ViewState> labels;
  std::optional<std::vector<std::string>> label_texts;
  /// Of the archive whose memory they may be mapped from.
  std::string path;
  std::optional<detail::FileStamp> stamp;

  void require_unchanged() const {
    if (!stamp) return;
    // A file that has taken the name leaves ours as it was.
    const auto now = detail::FileStamp::of(std::filesystem::path{path});
    if (now && now->identity == stamp->identity && now != stamp)
      throw InvalidArgument{detail::changed_file_complaint};
  }
};

detail::ViewState as_column(detail::ViewState row) {
  row.shape = {row.shape.cols, 1};
  row.strides = {row.strides.col, 1};
  return row;
}

class ArrayReader final : public detail::Reader {
 public:
  ArrayReader(std::shared_ptr<const Arrays> arrays, const detail::ReadRequest& request)
      : arrays_{std::move(arrays)},
        is_column_{arrays_->samples.axes.size() == 1 &&
                   (request.vector_is_column || arrays_->labels || arrays_->label_texts)},
        samples_{is_column_ ? as_column(arrays_->samples.view) : arrays_->samples.view},
        columns_{samples_.dtype, samples_.shape.cols, request, layout},
        blocks_{request.blocks},
        part_rows_{
            request.rows_per_piece(detail::dense_bytes({1, samples_.shape.cols}, samples_.dtype))} {
    const auto& labels = arrays_->labels;
    const auto& texts = arrays_->label_texts;
    const std::int64_t rows = samples_.shape.rows;
    if (const std::int64_t count = labels  ? labels->shape.rows
                                   : texts ? std::ssize(*texts)
                                           : rows;
        count != rows) {
      throw InvalidArgument{detail::concat("there are ", detail::counted(count, "label"), " for ",
                                           detail::counted(rows, "row"))};
    }
    if (labels) layout.label_dtype = labels->dtype;
    layout.has_text_labels = texts.has_value();
    layout.is_vector = arrays_->samples.axes.size() < 2 && !is_column_;
    layout.rows = rows;
    layout.can_index = true;
    layout.may_lack_values = false;
    layout.part_rows = detail::even_parts(rows, part_rows_);
  }

  std::optional<detail::Part> part(std::size_t index) override {
    if (index >= layout.part_rows.size()) return std::nullopt;
    const std::int64_t first = static_cast<std::int64_t>(index) * part_rows_;
    const auto decode = [this, first, count = layout.part_rows[index]](const detail::Emit& emit) {
      detail::Chunk chunk = chunk_of([&](const detail::ViewState& all) {
        detail::ViewState rows = detail::slice_rows(all, first, count);
        if (!arrays_->stamp) return rows;
        // A mapping would show later changes to the file.
        detail::ViewState copy = blocks_->take_rows(rows.shape, rows.dtype);
        detail::convert(copy, rows);
        return copy;
      });
      if (const auto& texts = arrays_->label_texts)
        chunk.label_texts.assign(texts->begin() + first, texts->begin() + first + count);
      emit(std::move(chunk));
    };
    return detail::Part{decode, first};
  }

  [[nodiscard]] detail::Chunk take(std::span<const std::int64_t> rows) const override {
    detail::Chunk chunk = chunk_of([&](const detail::ViewState& all) { return gather(all, rows); });
    if (const auto& texts = arrays_->label_texts) {
      for (const std::int64_t row : rows) chunk.label_texts.push_back((*texts)[row]);
    }
    return chunk;
  }

 private:
  /// `choose` gives some rows of the samples, and the same of the labels.
  template <class Choose>
  [[nodiscard]] detail::Chunk chunk_of(const Choose& choose) const {
    arrays_->require_unchanged();
    detail::Chunk chunk = columns_.chunk_of(choose(samples_));
    if (arrays_->labels) chunk.labels = choose(*arrays_->labels);
    arrays_->require_unchanged();
    return chunk;
  }

  [[nodiscard]] detail::ViewState gather(const detail::ViewState& all,
                                         std::span<const std::int64_t> rows) const {
    detail::ViewState chosen = blocks_->take_rows({std::ssize(rows), all.shape.cols}, all.dtype);
    const std::size_t row_bytes = detail::dense_bytes({1, all.shape.cols}, all.dtype);
    detail::parallel_for(
        std::ssize(rows), detail::rows_per_take_grain(row_bytes),
        [&](std::int64_t i, std::int64_t end) {
          // Without their owners, whose counts the threads would fight over.
          const detail::ViewState to = detail::row_major_view(chosen.data, all.dtype, chosen.shape);
          detail::ViewState from = detail::row_major_view(all.data, all.dtype, all.shape);
          from.strides = all.strides;
          for (; i < end; ++i)
            detail::convert(detail::slice_rows(to, i, 1), detail::slice_rows(from, rows[i], 1));
        });
    return chosen;
  }

  std::shared_ptr<const Arrays> arrays_;
  bool is_column_;
  detail::ViewState samples_;
  detail::MatrixColumns columns_;
  std::shared_ptr<detail::BlockPool> blocks_;
  std::int64_t part_rows_;
};

}  // namespace

detail::Source source_of_arrays(std::string name, const Operand& samples, const Operand* labels,
                                std::optional<std::vector<std::string>> label_texts) {
  for (const Operand* operand : {&samples, labels}) {
    if (operand == nullptr) continue;
    if (operand->is_on_gpu()) {
      throw InvalidArgument{"the array is on a GPU already; encode it, or slices of it, directly"};
    }
    if (!operand->view().buffer) continue;
    const WithoutGil without_gil;
    await_write(*operand);
  }
  if (labels != nullptr && labels->tensor.axes.size() != 1 && labels->view().shape.cols != 1) {
    throw InvalidArgument{"labels are one value a row, not of the shape " +
                          detail::describe(labels->tensor.axes)};
  }
  const auto arrays =
      std::make_shared<Arrays>(Arrays{samples.tensor, std::nullopt, std::move(label_texts), name,
                                      detail::FileStamp::of(std::filesystem::path{name})});
  if (labels != nullptr)
    arrays->labels = labels->tensor.axes.size() == 1 ? as_column(labels->view()) : labels->view();
  return {std::move(name),
          [arrays](const detail::ReadRequest& request) {
            return std::make_unique<ArrayReader>(arrays, request);
          },
          true};
}

}  // namespace qferry::python
