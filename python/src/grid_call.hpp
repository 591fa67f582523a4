// What the bindings of grids share.
#pragma once

#include <vector>

#include "python/src/call.hpp"
#include "qferry/grid.hpp"

namespace qferry::python {

using Axes = std::vector<std::int64_t>;

/// Features, of which one axis is a number for each row.
[[nodiscard]] inline ConstView as_rows(const Call& call, const Tensor& features) {
  const ConstView view = call.view(features);
  return features.axes().size() == 1 ? view.transposed() : view;
}

/// The axes of one row of features.
[[nodiscard]] inline Axes row_axes(const Tensor& features) {
  return features.axes().empty() ? Axes{}
                                 : Axes{features.axes().begin() + 1, features.axes().end()};
}

/// The first axis of a result for these places, of which one axis is a single place.
[[nodiscard]] inline Axes rows_of(const Tensor& places) {
  return places.axes().size() < 2 ? Axes{} : Axes{places.shape().rows};
}

/// A call on the grids' device.
struct GridCall : Call {
  GridCall(const GridStorage& grids, std::optional<Stream> stream, bool wait,
           binding::Tensors tensors)
      : Call{{grids.device(), std::move(stream), wait}, tensors, grids.stream()} {}

  [[nodiscard]] Tensor finish_as(const Array& result, Axes rows, const Axes& of_row) {
    rows.insert(rows.end(), of_row.begin(), of_row.end());
    return finish({result, rows});
  }
};

}  // namespace qferry::python
