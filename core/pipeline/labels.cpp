#include "core/pipeline/labels.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/dtype.hpp"
#include "core/base/text.hpp"
#include "core/runtime/convert.hpp"
#include "core/runtime/layout.hpp"

namespace qferry::detail {

void settle_nan_labels(Chunk& chunk, const ReadRequest& request) {
  const DType dtype = chunk.labels.dtype;
  if (chunk.labels.data == nullptr || is_integer(dtype) || is_complex(dtype)) return;
  const Shape shape{chunk.rows(), 1};
  std::vector<double> values(static_cast<std::size_t>(shape.rows));
  convert(row_major_view(values.data(), DType::float64, shape),
          slice_rows(chunk.labels, 0, shape.rows));
  const auto first = std::ranges::find_if(values, [](double value) { return std::isnan(value); });
  if (first == values.end()) return;
  if (request.table.nulls == Nulls::error) {
    chunk.samples.shape.rows = first - values.begin();
    chunk.fault = concat("the label is NaN; use ", request.option("nulls", "zero"), " or ",
                         request.option("nulls", "drop"));
    return;
  }
  ViewState filled = request.blocks->take_rows(shape, dtype);
  convert(filled, slice_rows(chunk.labels, 0, shape.rows));
  for (std::int32_t row = 0; row < shape.rows; ++row) {
    if (!std::isnan(values[row])) continue;
    std::fill_n(region_of(filled).at(row, 0), size_of(dtype), std::byte{0});
    chunk.incomplete.push_back(row);
  }
  chunk.labels = std::move(filled);
  std::ranges::sort(chunk.incomplete);
  const auto repeats = std::ranges::unique(chunk.incomplete);
  chunk.incomplete.erase(repeats.begin(), repeats.end());
}

}  // namespace qferry::detail
