#include "core/memory/layout.hpp"
#include "core/runtime/text.hpp"
#include "core/table/columns.hpp"
#include "python/src/sources.hpp"
#include "qferry/error.hpp"

namespace qferry::python {
namespace {

struct Arrays {
  detail::Tensor samples;
  std::optional<detail::ViewState> labels;
  std::optional<std::vector<std::string>> label_texts;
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
        part_rows_{
            request.rows_per_piece(detail::dense_bytes({1, samples_.shape.cols}, samples_.dtype))} {
    const auto& [samples, labels, texts] = *arrays_;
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
    layout.is_vector = samples.axes.size() < 2 && !is_column_;
    layout.rows = rows;
    layout.part_rows = detail::even_parts(rows, part_rows_);
  }

  std::optional<detail::Part> part(std::size_t index) override {
    if (index >= layout.part_rows.size()) return std::nullopt;
    const std::int64_t first = static_cast<std::int64_t>(index) * part_rows_;
    const auto decode = [this, first, count = layout.part_rows[index]](const detail::Emit& emit) {
      detail::Chunk chunk = columns_.chunk_of(detail::slice_rows(samples_, first, count));
      if (arrays_->labels) chunk.labels = detail::slice_rows(*arrays_->labels, first, count);
      if (const auto& texts = arrays_->label_texts)
        chunk.label_texts.assign(texts->begin() + first, texts->begin() + first + count);
      emit(std::move(chunk));
    };
    return detail::Part{decode, first};
  }

 private:
  std::shared_ptr<const Arrays> arrays_;
  bool is_column_;
  detail::ViewState samples_;
  detail::MatrixColumns columns_;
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
      std::make_shared<Arrays>(Arrays{samples.tensor, std::nullopt, std::move(label_texts)});
  if (labels != nullptr)
    arrays->labels = labels->tensor.axes.size() == 1 ? as_column(labels->view()) : labels->view();
  return {std::move(name),
          [arrays](const detail::ReadRequest& request) {
            return std::make_unique<ArrayReader>(arrays, request);
          },
          true};
}

}  // namespace qferry::python
