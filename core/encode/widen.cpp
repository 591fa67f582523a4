#include "core/encode/widen.hpp"

#include "core/runtime/operation.hpp"
#include "core/runtime/transfer.hpp"

namespace qferry::detail {

ViewState widened(const Stream& stream, const ViewState& samples, std::int64_t cols) {
  ViewState wide = allocate_matrix(stream, {samples.shape.rows, cols}, samples.dtype);
  if (is_empty(wide.shape)) return wide;
  Operation clearing{stream};
  clearing.write_in_place(wide);
  backend_of(stream.device())
      .zero(backend_of(stream), wide.data, dense_bytes(wide.shape, wide.dtype));
  clearing.finish();
  copy_matrix(stream, slice_columns(wide, 0, samples.shape.cols), samples);
  return wide;
}

}  // namespace qferry::detail
